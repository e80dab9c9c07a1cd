resource "consul_intention" "database" {
  source_name      = "api"
  destination_name = "db"
  action           = "allow"
  meta             = { team = "payments" }
}
