# The billing team lets its own log shipper reach Loki. It knows nothing of the other teams.
resource "consul_service_intention" "logs" {
  source_name      = "promtail-billing"
  destination_name = "loki"
  action           = "allow"
  description      = "Billing ships its logs"
}
