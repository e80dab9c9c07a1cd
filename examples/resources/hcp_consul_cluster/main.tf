resource "hcp_hvn" "main" {
  hvn_id         = "main"
  cloud_provider = "aws"
  region         = "us-west-2"
}

resource "hcp_consul_cluster" "main" {
  cluster_id = "Payments"
  hvn_id     = hcp_hvn.main.hvn_id
  tier       = "development"
}

# Any resource can take the key in the same apply.
resource "terraform_data" "client" {
  input = {
    datacenter = hcp_consul_cluster.main.datacenter
    gossip_key = hcp_consul_cluster.main.consul_gossip_encryption_key
  }
}
