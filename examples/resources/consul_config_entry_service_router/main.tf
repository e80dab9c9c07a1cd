resource "consul_config_entry_service_defaults" "web" {
  name     = "web"
  protocol = "http"
}

resource "consul_config_entry_service_router" "web" {
  name = consul_config_entry_service_defaults.web.name

  routes {
    match {
      http {
        path_prefix = "/reports"
        methods     = ["GET"]
      }
    }

    destination {
      request_timeout = "120s"
      num_retries     = 2
    }
  }
}
