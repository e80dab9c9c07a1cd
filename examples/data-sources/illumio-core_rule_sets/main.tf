resource "illumio-core_label" "shop" {
  key   = "app"
  value = "shop"
}

resource "illumio-core_rule_set" "shop" {
  name = "shop"

  scopes {
    label { href = illumio-core_label.shop.href }
  }
}

resource "illumio-core_security_rule" "ssh" {
  rule_set_href = illumio-core_rule_set.shop.href
  enabled       = true

  consumers { actors = "ams" }
  providers { actors = "ams" }

  ingress_services {
    proto = 6
    port  = 22
  }

  resolve_labels_as {
    consumers = ["workloads"]
    providers = ["workloads"]
  }
}

data "illumio-core_rule_sets" "shop" {
  name       = "shop"
  match_type = "exact"

  depends_on = [illumio-core_security_rule.ssh]
}

output "summary" {
  value = {
    application = data.illumio-core_rule_sets.shop.items[0].scopes[0][0].label.value
    rules       = length(data.illumio-core_rule_sets.shop.items[0].rules)
  }
}
