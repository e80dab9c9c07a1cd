resource "consul_node" "db" {
  name    = "db-1"
  address = "192.0.2.10"
}

resource "consul_service" "postgres" {
  name       = "postgres"
  service_id = "postgres-1"
  node       = consul_node.db.name
  port       = 5432
  tags       = ["primary"]

  check {
    check_id = "postgres-1:health"
    name     = "health"
    http     = "http://192.0.2.10:8008/health"
    interval = "1m"
    timeout  = "1500ms"

    header {
      name  = "Accept"
      value = ["application/json"]
    }
  }
}
