import {
  to = consul_config_entry_service_intentions.web
  id = "web"
}
