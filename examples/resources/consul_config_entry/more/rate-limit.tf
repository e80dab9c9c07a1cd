# Consul Enterprise 2.0.
resource "consul_config_entry" "rate_limit" {
  kind = "rate-limit"
  name = "global"

  config_json = jsonencode({
    Config = { ReadRate = 5000, WriteRate = 1000 }
  })
}
