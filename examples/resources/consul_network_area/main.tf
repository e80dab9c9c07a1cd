resource "consul_network_area" "dc2" {
  peer_datacenter = "dc2"
  retry_join      = ["192.0.2.2"]
  use_tls         = true
}
