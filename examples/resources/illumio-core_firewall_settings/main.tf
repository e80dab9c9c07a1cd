resource "illumio-core_firewall_settings" "this" {
  ike_authentication_type = "certificate"

  # Every workload rejects blocked connections in place of dropping them.
  blocked_connection_reject_scopes {}
}
