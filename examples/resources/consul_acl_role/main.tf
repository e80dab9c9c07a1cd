resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_role" "web" {
  name     = "web"
  policies = [consul_acl_policy.dns.name]

  service_identities {
    service_name = "web"
    datacenters  = ["dc1"]
  }
}
