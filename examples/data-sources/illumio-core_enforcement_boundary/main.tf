resource "illumio-core_label" "prod" {
  key   = "env"
  value = "prod"
}

resource "illumio-core_enforcement_boundary" "rdp" {
  name = "No RDP to production"

  consumers {
    actors = "ams"
  }

  providers {
    label {
      href = illumio-core_label.prod.href
    }
  }

  ingress_services {
    proto = 6
    port  = 3389
  }
}

data "illumio-core_enforcement_boundary" "rdp" {
  href = illumio-core_enforcement_boundary.rdp.href
}

output "consumers" {
  value = data.illumio-core_enforcement_boundary.rdp.consumers[*].actors
}
