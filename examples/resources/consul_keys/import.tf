import {
  to = consul_keys.web
  id = "config/web/replicas"
}
