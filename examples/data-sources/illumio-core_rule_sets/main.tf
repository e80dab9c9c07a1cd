resource "illumio-core_label" "shop" {
  key   = "app"
  value = "shop"
}

resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

resource "illumio-core_label" "db" {
  key   = "role"
  value = "db"
}

resource "illumio-core_service" "postgres" {
  name        = "PostgreSQL"
  description = "The database"

  service_ports {
    proto = 6
    port  = 5432
  }
}

resource "illumio-core_rule_set" "shop" {
  name = "shop"

  scopes {
    label {
      href = illumio-core_label.shop.href
    }
  }
}

resource "illumio-core_security_rule" "web_to_db" {
  rule_set_href = illumio-core_rule_set.shop.href
  enabled       = true

  consumers {
    label {
      href = illumio-core_label.web.href
    }
  }

  providers {
    label {
      href = illumio-core_label.db.href
    }
  }

  ingress_services {
    href = illumio-core_service.postgres.href
  }

  resolve_labels_as {
    consumers = ["workloads"]
    providers = ["workloads"]
  }
}

data "illumio-core_rule_sets" "shop" {
  name       = "shop"
  match_type = "exact"

  depends_on = [illumio-core_security_rule.web_to_db]
}

output "summary" {
  value = {
    application = data.illumio-core_rule_sets.shop.items[0].scopes[0][0].label.value
    rules       = length(data.illumio-core_rule_sets.shop.items[0].rules)
  }
}
