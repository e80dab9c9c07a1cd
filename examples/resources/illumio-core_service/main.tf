resource "illumio-core_service" "postgres" {
  name        = "PostgreSQL"
  description = "The database"

  service_ports {
    proto = 6
    port  = 5432
  }
}
