# A module must name a provider in order to call its functions.
terraform {
  required_providers {
    consul = {
      source = "hashicorp/consul"
    }
  }
}

# Stands for any configuration that is unknown until apply.
resource "terraform_data" "config" {
  input = base64encode(jsonencode({
    datacenter = "dc1"
    encrypt    = "ZXhhbXBsZS1rZXktMTZieQ=="
    retry_join = ["10.0.0.1", "10.0.0.2"]
  }))
}

locals {
  client = provider::consul::decode_client_config(terraform_data.config.output)
}

output "gossip_key" {
  value     = local.client.gossip_encryption_key
  sensitive = true
}

output "retry_join" {
  value = local.client.retry_join
}
