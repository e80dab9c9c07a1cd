terraform {
  required_providers {
    hcp = {
      source = "hashicorp/hcp"
    }
  }
}

# The service principal comes from HCP_CLIENT_ID and HCP_CLIENT_SECRET.
provider "hcp" {
  project_id = "3f1c9a52-7b0e-4d68-a1f4-5c2e8d90b7a3"
}
