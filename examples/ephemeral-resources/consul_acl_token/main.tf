ephemeral "consul_acl_token" "deploy" {
  description    = "One deployment of web"
  expiration_ttl = "10m"

  service_identities {
    service_name = "web"
  }
}

resource "terraform_data" "deploy" {
  provisioner "local-exec" {
    command     = "printf %s \"$SECRET\" >deploy.token"
    environment = { SECRET = ephemeral.consul_acl_token.deploy.secret_id }
  }
}
