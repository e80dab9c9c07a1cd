resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_token" "web" {
  description = "web servers"
  policies    = [consul_acl_policy.dns.name]

  service_identities {
    service_name = "web"
  }

  service_identities {
    service_name = "metrics"
  }
}
