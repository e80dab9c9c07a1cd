resource "consul_node" "db" {
  name    = "db-1"
  address = "192.0.2.10"
  meta    = { external-node = "true" }
}
