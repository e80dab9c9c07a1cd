import {
  to = consul_acl_token.web
  id = "web servers"
}
