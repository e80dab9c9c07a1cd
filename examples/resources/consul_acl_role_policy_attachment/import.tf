import {
  to = consul_acl_role_policy_attachment.web_dns
  id = "web:dns"
}
