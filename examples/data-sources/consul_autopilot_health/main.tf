data "consul_autopilot_health" "this" {}
