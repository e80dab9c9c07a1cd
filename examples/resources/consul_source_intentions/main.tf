resource "consul_source_intentions" "admin" {
  source_name  = "admin-web"
  destinations = ["account-api", "billing-api"]
}
