resource "consul_agent_service" "exporter" {
  name = "exporter"
  port = 9100
  tags = ["metrics"]
}
