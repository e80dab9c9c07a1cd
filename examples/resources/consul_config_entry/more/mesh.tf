resource "consul_config_entry" "mesh" {
  kind = "mesh"
  name = "mesh"

  config_json = jsonencode({
    TransparentProxy = { MeshDestinationsOnly = true }
  })
}
