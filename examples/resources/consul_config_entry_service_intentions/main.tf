resource "consul_config_entry_service_defaults" "web" {
  name     = "web"
  protocol = "http"
}

resource "consul_config_entry_service_intentions" "web" {
  name = consul_config_entry_service_defaults.web.name

  sources {
    name   = "*"
    action = "deny"
  }

  sources {
    name = "till"

    permissions {
      action = "allow"

      http {
        path_prefix = "/prices"
        methods     = ["GET"]

        headers {
          name  = "x-shift"
          exact = "day"
        }
      }
    }
  }
}
