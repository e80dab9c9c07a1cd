resource "consul_acl_binding_rule" "pods" {
  auth_method = "k8s"
  description = "Each pod may act as its service"
  selector    = "serviceaccount.namespace == default"
  bind_type   = "service"
  bind_name   = "$${serviceaccount.name}"
}
