data "consul_client_config" "this" {}

output "gossip_key" {
  value     = data.consul_client_config.this.gossip_encryption_key
  sensitive = true
}

output "agent_config" {
  value     = data.consul_client_config.this.agent_config
  sensitive = true
}
