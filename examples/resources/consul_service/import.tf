import {
  to = consul_service.postgres
  id = "db-1/postgres-1"
}
