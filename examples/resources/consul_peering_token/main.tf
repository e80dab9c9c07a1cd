resource "consul_peering_token" "us" {
  peer_name = "us"
  meta      = { region = "us-east" }
}
