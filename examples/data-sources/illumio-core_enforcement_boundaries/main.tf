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

data "illumio-core_enforcement_boundaries" "rdp" {
  service_ports_port = 3389

  depends_on = [illumio-core_enforcement_boundary.rdp]
}

output "protocol" {
  value = data.illumio-core_enforcement_boundaries.rdp.items[0].ingress_service[0].proto
}
