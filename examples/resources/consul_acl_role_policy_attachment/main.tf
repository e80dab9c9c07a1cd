resource "consul_acl_policy" "dns" {
  name  = "dns"
  rules = "service_prefix \"\" { policy = \"read\" }"
}

resource "consul_acl_role" "web" {
  name = "web"

  lifecycle {
    ignore_changes = [policies]
  }
}

resource "consul_acl_role_policy_attachment" "web_dns" {
  role_id = consul_acl_role.web.id
  policy  = consul_acl_policy.dns.name
}
