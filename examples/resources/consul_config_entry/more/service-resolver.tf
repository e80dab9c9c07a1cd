resource "consul_config_entry" "service_resolver" {
  kind = "service-resolver"
  name = "web"

  config_json = jsonencode({
    DefaultSubset = "stable"
    Subsets = {
      stable = { Filter = "Service.Meta.track == stable" }
      canary = { Filter = "Service.Meta.track == canary" }
    }
  })
}
