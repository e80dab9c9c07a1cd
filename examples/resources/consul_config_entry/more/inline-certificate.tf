# The private key ends up in the state. A file-system-certificate keeps it out.
resource "consul_config_entry" "inline_certificate" {
  kind = "inline-certificate"
  name = "shop"

  config_json = jsonencode({
    Certificate = file("shop.pem")
    PrivateKey  = file("shop.key")
  })
}
