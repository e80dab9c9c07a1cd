data "consul_service" "postgres" {
  name = "postgres"
  tag  = "primary"
}
