import {
  to = illumio-core_firewall_settings.this
  id = "/orgs/1/sec_policy/draft/firewall_settings"
}
