resource "consul_config_entry" "api_gateway" {
  kind = "api-gateway"
  name = "edge"

  config_json = jsonencode({
    Listeners = [
      { Name = "web", Port = 8080, Protocol = "http" },
      { Name = "db", Port = 5432, Protocol = "tcp" },
    ]
  })
}
