# It needs the subsets of the resolver, and the protocol http.
resource "consul_config_entry" "service_splitter" {
  kind = "service-splitter"
  name = "web"

  config_json = jsonencode({
    Splits = [
      { Weight = 90, ServiceSubset = "stable" },
      { Weight = 10, ServiceSubset = "canary" },
    ]
  })
}
