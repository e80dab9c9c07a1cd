# The caller's view: everything that one service needs to reach.
resource "consul_source_intentions" "admin" {
  source_name  = "admin-web"
  destinations = ["billing-api", "loki"]
}
