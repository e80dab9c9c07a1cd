# The same destination, from another team's state.
resource "consul_service_intention" "logs" {
  source_name      = "promtail-search"
  destination_name = "loki"
  action           = "allow"
  description      = "Search ships its logs"
}
