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

data "hcp_consul_cluster" "main" {
  cluster_id = hcp_consul_cluster.main.cluster_id
}
