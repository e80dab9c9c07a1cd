resource "consul_config_entry" "ingress_gateway" {
  kind = "ingress-gateway"
  name = "ingress"

  config_json = jsonencode({
    Listeners = [{ Port = 5432, Protocol = "tcp", Services = [{ Name = "db" }] }]
  })
}
