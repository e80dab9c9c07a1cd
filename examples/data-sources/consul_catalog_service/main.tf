data "consul_catalog_service" "postgres" {
  name = "postgres"
}
