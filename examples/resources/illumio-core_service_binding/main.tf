resource "illumio-core_service" "postgres" {
  name        = "PostgreSQL"
  description = "The database"

  service_ports {
    proto = 6
    port  = 5432
  }
}

resource "illumio-core_virtual_service" "orders" {
  name     = "orders"
  apply_to = "host_only"

  service {
    href = illumio-core_service.postgres.href
  }
}

resource "illumio-core_unmanaged_workload" "db" {
  name = "db-1"
}

resource "illumio-core_service_binding" "orders" {
  virtual_service {
    href = illumio-core_virtual_service.orders.href
  }

  workload {
    href = illumio-core_unmanaged_workload.db.href
  }

  port_overrides {
    proto    = 6
    port     = 5432
    new_port = 6432
  }
}
