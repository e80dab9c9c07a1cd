resource "illumio-core_rule_set" "shop" {
  name = "shop"

  scopes {}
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

data "illumio-core_security_rules" "shop" {
  rule_set_href = illumio-core_rule_set.shop.href

  depends_on = [illumio-core_security_rule.ssh]
}

output "enabled" {
  value = data.illumio-core_security_rules.shop.items[*].enabled
}
