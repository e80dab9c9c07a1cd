variable "peering_token" {
  description = "From a consul_peering_token in the other cluster"
  type        = string
  sensitive   = true
}

resource "consul_peering" "eu" {
  peer_name     = "eu"
  peering_token = var.peering_token
  meta          = { region = "eu-west" }
}
