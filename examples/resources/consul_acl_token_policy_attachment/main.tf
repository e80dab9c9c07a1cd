resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_token_policy_attachment" "anonymous_dns" {
  token_id = "00000000-0000-0000-0000-000000000002"
  policy   = consul_acl_policy.dns.name
}
