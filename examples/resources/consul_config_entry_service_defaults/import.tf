import {
  to = consul_config_entry_service_defaults.web
  id = "web"
}
