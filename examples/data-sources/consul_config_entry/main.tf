data "consul_config_entry" "web" {
  kind = "service-defaults"
  name = "web"
}

output "protocol" {
  value = jsondecode(data.consul_config_entry.web.config_json).Protocol
}
