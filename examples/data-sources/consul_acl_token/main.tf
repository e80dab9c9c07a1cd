data "consul_acl_token" "anonymous" {
  accessor_id = "00000000-0000-0000-0000-000000000002"
}
