# The caller only asks. Its token can write this one key, and no intention.
resource "consul_keys" "ask_for_ledger" {
  key {
    path   = "access-requests/ledger/till"
    value  = "Till books each sale"
    delete = true
  }
}
