resource "hcp_hvn" "main" {
  hvn_id         = "main"
  cloud_provider = "aws"
  region         = "us-west-2"
}
