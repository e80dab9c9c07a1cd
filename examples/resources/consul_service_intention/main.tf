resource "consul_service_intention" "logs" {
  source_name      = "promtail-billing"
  destination_name = "loki"
  action           = "allow"
  description      = "Billing ships its logs"
}
