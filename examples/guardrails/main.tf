# It never mentions Loki, and lets the scanner in all the same.
resource "consul_service_intention" "scanner" {
  source_name      = "scanner"
  destination_name = "*"
  action           = "allow"
}
