resource "consul_autopilot_config" "this" {
  cleanup_dead_servers      = false
  max_trailing_logs         = 500
  server_stabilization_time = "90s"
}
