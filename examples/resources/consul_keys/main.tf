resource "consul_keys" "web" {
  key {
    path  = "config/web/replicas"
    value = "3"
  }
}
