resource "consul_acl_policy" "web" {
  name        = "web"
  description = "Register web and read its settings"
  datacenters = ["dc1"]

  rules = <<-RULES
    service "web" { policy = "write" }
    key_prefix "web/" { policy = "read" }
  RULES
}
