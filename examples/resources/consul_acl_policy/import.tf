import {
  to = consul_acl_policy.web
  id = "web"
}
