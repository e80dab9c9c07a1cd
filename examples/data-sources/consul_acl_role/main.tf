data "consul_acl_role" "web" {
  name = "web"
}
