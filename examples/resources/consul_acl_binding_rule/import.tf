import {
  to = consul_acl_binding_rule.pods
  id = "Each pod may act as its service"
}
