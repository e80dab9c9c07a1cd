import {
  to = consul_config_entry_service_router.web
  id = "web"
}
