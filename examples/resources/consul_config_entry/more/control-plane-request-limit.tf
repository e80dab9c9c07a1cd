# Consul Enterprise.
resource "consul_config_entry" "control_plane_request_limit" {
  kind = "control-plane-request-limit"
  name = "global"

  config_json = jsonencode({
    Mode      = "enforcing"
    ReadRate  = 500
    WriteRate = 100
  })
}
