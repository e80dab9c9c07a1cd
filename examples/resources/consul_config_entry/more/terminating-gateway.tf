resource "consul_config_entry" "terminating_gateway" {
  kind = "terminating-gateway"
  name = "egress"

  config_json = jsonencode({
    Services = [{ Name = "billing-saas", CAFile = "/etc/ssl/ca.pem", SNI = "billing.example.com" }]
  })
}
