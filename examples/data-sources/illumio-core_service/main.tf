resource "illumio-core_service" "postgres" {
  name        = "PostgreSQL"
  description = "The database"

  service_ports {
    proto = 6
    port  = 5432
  }
}

data "illumio-core_service" "postgres" {
  href = illumio-core_service.postgres.href
}

output "port" {
  value = data.illumio-core_service.postgres.service_ports[0].port
}
