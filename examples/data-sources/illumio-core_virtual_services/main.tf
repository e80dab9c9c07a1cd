resource "illumio-core_label" "db" {
  key   = "role"
  value = "db"
}

resource "illumio-core_virtual_service" "orders" {
  name     = "orders"
  apply_to = "host_only"

  labels {
    href = illumio-core_label.db.href
  }

  service_ports {
    proto = 6
    port  = 5432
  }

  service_addresses {
    fqdn = "orders.example.com"
  }
}

data "illumio-core_virtual_services" "orders" {
  service_address_fqdn = "orders.example.com"

  depends_on = [illumio-core_virtual_service.orders]
}

output "port" {
  value = data.illumio-core_virtual_services.orders.items[0].service_ports[0].port
}
