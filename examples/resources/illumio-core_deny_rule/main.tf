resource "illumio-core_rule_set" "baseline" {
  name = "baseline"

  scopes {}
}

resource "illumio-core_deny_rule" "telnet" {
  rule_set_href = illumio-core_rule_set.baseline.href
  override      = true

  consumers {
    actors = "ams"
  }

  providers {
    actors = "ams"
  }

  ingress_services {
    proto = 6
    port  = 23
  }
}
