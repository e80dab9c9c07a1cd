import {
  to = consul_config_entry.web
  id = "service-defaults/web"
}
