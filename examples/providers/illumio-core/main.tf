terraform {
  required_providers {
    illumio-core = {
      source = "illumio/illumio-core"
    }
  }
}

# The API key comes from ILLUMIO_API_KEY_USERNAME and ILLUMIO_API_KEY_SECRET.
provider "illumio-core" {
  pce_host     = "https://pce.example.com:8443"
  org_id       = 1
  provisioning = "resource"
}
