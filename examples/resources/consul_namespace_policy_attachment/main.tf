resource "consul_namespace_policy_attachment" "discovery" {
  namespace = "default"
  policy    = "service-discovery"
}
