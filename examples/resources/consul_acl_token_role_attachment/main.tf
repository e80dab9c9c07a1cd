resource "consul_acl_role" "oncall" {
  name = "oncall"
}

resource "consul_acl_token" "pager" {
  description = "pager"

  lifecycle {
    ignore_changes = [roles]
  }
}

resource "consul_acl_token_role_attachment" "pager_oncall" {
  token_id = consul_acl_token.pager.id
  role     = consul_acl_role.oncall.name
}
