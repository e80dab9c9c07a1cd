# The old resource leaves the state, and Consul keeps the entry.
removed {
  from = consul_config_entry_service_intentions.ledger
  lifecycle { destroy = false }
}

# One resource for each source.
import {
  to = consul_service_intention.till
  id = "till:ledger"
}

resource "consul_service_intention" "till" {
  source_name      = "till"
  destination_name = "ledger"
  action           = "allow"
}

import {
  to = consul_service_intention.kiosk
  id = "kiosk:ledger"
}

resource "consul_service_intention" "kiosk" {
  source_name      = "kiosk"
  destination_name = "ledger"
  action           = "deny"
}

# Only if the entry has meta or a jwt block: a resource for those, with no sources.
import {
  to = consul_config_entry_service_intentions.ledger_settings
  id = "ledger"
}

resource "consul_config_entry_service_intentions" "ledger_settings" {
  name              = "ledger"
  meta              = { owner = "accounts" }
  unmanaged_sources = "keep"
}
