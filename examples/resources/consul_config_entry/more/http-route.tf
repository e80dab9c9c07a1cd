resource "consul_config_entry" "http_route" {
  kind = "http-route"
  name = "shop"

  config_json = jsonencode({
    Parents = [{ Kind = "api-gateway", Name = "edge", SectionName = "web" }]
    Rules = [{
      Matches  = [{ Path = { Match = "prefix", Value = "/shop" } }]
      Services = [{ Name = "web" }]
    }]
  })
}
