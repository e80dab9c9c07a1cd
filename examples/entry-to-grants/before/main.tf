resource "consul_config_entry_service_intentions" "ledger" {
  name = "ledger"
  meta = { owner = "accounts" }

  sources {
    name   = "till"
    action = "allow"
  }
  sources {
    name   = "kiosk"
    action = "deny"
  }
}
