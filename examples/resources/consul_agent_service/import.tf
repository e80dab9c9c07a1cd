import {
  to = consul_agent_service.exporter
  id = "exporter"
}
