resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_token" "dns" {
  description = "DNS queries"
  policies    = [consul_acl_policy.dns.name]
}

resource "consul_agent_token" "default" {
  type        = "default"
  accessor_id = consul_acl_token.dns.id
}
