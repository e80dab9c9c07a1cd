import {
  to = consul_source_intentions.admin
  id = "admin-web"
}
