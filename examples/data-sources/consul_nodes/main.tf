data "consul_nodes" "external" {
  query_options {
    node_meta = { external-node = "true" }
  }
}
