import {
  to = consul_acl_token_policy_attachment.anonymous_dns
  id = "00000000-0000-0000-0000-000000000002:dns"
}
