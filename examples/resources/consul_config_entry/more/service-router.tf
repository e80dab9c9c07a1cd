resource "consul_config_entry" "service_router" {
  kind = "service-router"
  name = "web"

  config_json = jsonencode({
    Routes = [{
      Match       = { HTTP = { PathPrefix = "/reports" } }
      Destination = { RequestTimeout = "2m" }
    }]
  })
}
