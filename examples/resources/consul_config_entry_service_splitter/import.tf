import {
  to = consul_config_entry_service_splitter.web
  id = "web"
}
