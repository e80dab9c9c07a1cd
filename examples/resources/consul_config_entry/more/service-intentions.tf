# To let each team write its own source, use `consul_service_intention`.
resource "consul_config_entry" "service_intentions" {
  kind = "service-intentions"
  name = "web"

  config_json = jsonencode({
    Sources = [
      { Name = "edge", Permissions = [{ Action = "allow", HTTP = { PathPrefix = "/shop" } }] },
      { Name = "*", Action = "deny" },
    ]
  })
}
