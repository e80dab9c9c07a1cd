resource "consul_namespace_role_attachment" "observer" {
  namespace = "default"
  role      = "observer"
}
