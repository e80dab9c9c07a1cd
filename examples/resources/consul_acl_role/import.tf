import {
  to = consul_acl_role.web
  id = "web"
}
