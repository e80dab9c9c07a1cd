import {
  to = consul_autopilot_config.this
  id = "dc1"
}
