# Set `provisioning = "resource"` in the provider block, or ILLUMIO_PROVISIONING=resource.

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

resource "illumio-core_provisioning" "policy" {
  description = "Let the shop reach its database"

  # A resource stands for all that it refers to, and a module for all that is in it.
  depends_on = [illumio-core_security_rule.web_to_db]
}
