data "consul_agent_config" "this" {}
