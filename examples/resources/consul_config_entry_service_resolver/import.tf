import {
  to = consul_config_entry_service_resolver.web
  id = "web"
}
