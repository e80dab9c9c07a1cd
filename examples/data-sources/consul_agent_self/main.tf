data "consul_agent_self" "this" {}
