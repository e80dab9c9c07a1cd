# The paths are on the gateway's machine (Consul 1.19).
resource "consul_config_entry" "file_system_certificate" {
  kind = "file-system-certificate"
  name = "shop"

  config_json = jsonencode({
    Certificate = "/etc/gateway/shop.pem"
    PrivateKey  = "/etc/gateway/shop.key"
  })
}
