data "consul_service_health" "postgres" {
  name     = "postgres"
  wait_for = "30s"
}
