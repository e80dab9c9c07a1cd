resource "illumio-core_label" "shop" {
  key   = "app"
  value = "shop"
}

resource "illumio-core_label" "prod" {
  key   = "env"
  value = "prod"
}

resource "illumio-core_rule_set" "shop" {
  name        = "shop"
  description = "The shop in production"

  scopes {
    label {
      href = illumio-core_label.shop.href
    }

    label {
      href = illumio-core_label.prod.href
    }
  }

  ip_tables_rules {
    enabled    = true
    ip_version = "4"

    actors {
      actors = "ams"
    }

    statements {
      table_name = "nat"
      chain_name = "PREROUTING"
      parameters = "-p tcp --dport 80 -j REDIRECT --to-ports 8080"
    }
  }
}

data "illumio-core_rule_set" "shop" {
  href = illumio-core_rule_set.shop.href
}

output "scope" {
  value = sort(data.illumio-core_rule_set.shop.scopes[0].label[*].value)
}
