# Pass the key to a write-only argument or a provider block. It reaches no plan and no state.
ephemeral "consul_client_config" "this" {
  lifecycle {
    postcondition {
      condition     = length(self.gossip_encryption_key) == 44
      error_message = "The gossip key should have 32 bytes."
    }
  }
}
