resource "hcp_hvn" "main" {
  hvn_id         = "main"
  cloud_provider = "aws"
  region         = "us-west-2"
}

data "hcp_hvn" "main" {
  hvn_id = hcp_hvn.main.hvn_id
}
