resource "consul_config_entry" "everything" {
  kind      = "service-intentions"
  name      = "*"
  namespace = "*"
  config_json = jsonencode({
    Sources = [{ Name = "*", Namespace = "*", Action = "deny" }, { Name = "audit", Action = "allow" }]
  })
}

resource "consul_config_entry_service_intentions" "ledger" {
  name = "ledger"
  sources {
    name   = "till"
    action = "allow"
  }
  sources {
    name      = "till"
    namespace = "default"
    action    = "deny"
  }
  sources {
    name   = "till"
    peer   = "north"
    action = "allow"
  }
  sources {
    name      = "till"
    peer      = "north"
    namespace = "billing"
    action    = "allow"
  }
}

resource "consul_service_intention" "stock" {
  for_each = {
    local        = { action = "allow", peer = null, namespace = null }
    default      = { action = "deny", peer = null, namespace = "default" }
    peer         = { action = "allow", peer = "north", namespace = null }
    peer_billing = { action = "allow", peer = "north", namespace = "billing" }
  }
  source_name      = "till"
  source_peer      = each.value.peer
  source_namespace = each.value.namespace
  destination_name = "stock"
  action           = each.value.action
}

resource "consul_intention" "old" {
  source_name           = "till"
  source_namespace      = "billing"
  destination_name      = "old"
  destination_namespace = "billing"
  action                = "allow"
}
