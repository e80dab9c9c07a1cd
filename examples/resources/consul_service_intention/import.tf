import {
  to = consul_service_intention.logs
  id = "promtail-billing:loki"
}
