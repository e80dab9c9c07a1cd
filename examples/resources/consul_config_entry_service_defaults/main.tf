resource "consul_config_entry_service_defaults" "web" {
  name     = "web"
  protocol = "http"

  upstream_config {
    defaults {
      limits {
        max_connections = 64
      }

      passive_health_check {
        interval     = "90s"
        max_failures = 3
      }
    }
  }
}
