import {
  to = illumio-core_service.postgres
  id = "PostgreSQL"
}
