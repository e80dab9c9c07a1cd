data "consul_peering" "eu" {
  peer_name = "eu"
}
