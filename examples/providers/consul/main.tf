terraform {
  required_providers {
    consul = {
      source = "hashicorp/consul"
    }
  }
}

# The token comes from CONSUL_HTTP_TOKEN.
provider "consul" {
  address    = "https://consul.example.com:8501"
  datacenter = "dc1"
  ca_file    = "consul-ca.pem"
}
