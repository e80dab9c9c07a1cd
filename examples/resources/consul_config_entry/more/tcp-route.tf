resource "consul_config_entry" "tcp_route" {
  kind = "tcp-route"
  name = "db"

  config_json = jsonencode({
    Parents  = [{ Kind = "api-gateway", Name = "edge", SectionName = "db" }]
    Services = [{ Name = "db" }]
  })
}
