data "consul_acl_policy" "management" {
  name = "global-management"
}
