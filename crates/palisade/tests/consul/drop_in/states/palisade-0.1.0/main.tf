resource "consul_service_intention" "logs" {
  source_name      = "promtail-billing"
  destination_name = "loki"
  action           = "allow"
  description      = "Billing ships its logs"
}

resource "consul_source_intentions" "admin" {
  source_name  = "admin-web"
  destinations = ["account-api", "billing-api"]
}

resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_token" "web" {
  description = "web servers"
  policies    = [consul_acl_policy.dns.name]

  service_identities {
    service_name = "web"
  }

  service_identities {
    service_name = "metrics"
  }
}

resource "consul_config_entry" "web" {
  kind = "service-defaults"
  name = "web"

  config_json = jsonencode({
    Protocol    = "http"
    MeshGateway = { Mode = "local" }
  })
}

resource "consul_keys" "web" {
  key {
    path  = "config/web/replicas"
    value = "3"
  }
}

resource "consul_key_prefix" "db" {
  path_prefix = "config/db/"

  subkeys = {
    "host"     = "db.service.consul"
    "pool/max" = "20"
  }

  subkey {
    path  = "mode"
    value = "primary"
    flags = 2
  }
}

resource "consul_intention" "database" {
  source_name      = "api"
  destination_name = "db"
  action           = "allow"
  meta             = { team = "payments" }
}
