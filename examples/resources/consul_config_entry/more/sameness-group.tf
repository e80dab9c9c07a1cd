# Consul Enterprise.
resource "consul_config_entry" "sameness_group" {
  kind = "sameness-group"
  name = "shops"

  config_json = jsonencode({
    Members = [{ Partition = "default" }, { Peer = "eu" }]
  })
}
