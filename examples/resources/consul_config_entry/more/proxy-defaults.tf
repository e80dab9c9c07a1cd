resource "consul_config_entry" "proxy_defaults" {
  kind = "proxy-defaults"
  name = "global"

  config_json = jsonencode({
    Config      = { local_connect_timeout_ms = 1000 }
    MeshGateway = { Mode = "local" }
  })
}
