resource "consul_acl_token" "web" {
  description = "web servers"
}

ephemeral "consul_acl_token_secret_id" "web" {
  accessor_id = consul_acl_token.web.id
}

resource "terraform_data" "deliver" {
  provisioner "local-exec" {
    command     = "printf %s \"$SECRET\" >web.token"
    environment = { SECRET = ephemeral.consul_acl_token_secret_id.web.secret_id }
  }
}
