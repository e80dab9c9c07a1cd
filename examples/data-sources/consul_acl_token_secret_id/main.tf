resource "consul_acl_token" "web" {
  description = "web servers"
}

data "consul_acl_token_secret_id" "web" {
  accessor_id = consul_acl_token.web.id
}
