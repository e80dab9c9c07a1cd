# Its name is that of the partition.
resource "consul_config_entry" "exported_services" {
  kind = "exported-services"
  name = "default"

  config_json = jsonencode({
    Services = [{ Name = "db", Consumers = [{ Peer = "eu" }] }]
  })
}
