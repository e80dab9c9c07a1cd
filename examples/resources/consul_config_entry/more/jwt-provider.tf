resource "consul_config_entry" "jwt_provider" {
  kind = "jwt-provider"
  name = "login"

  config_json = jsonencode({
    Issuer        = "https://login.example.com"
    JSONWebKeySet = { Remote = { URI = "https://login.example.com/keys" } }
  })
}
