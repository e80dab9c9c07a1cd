data "consul_acl_auth_method" "k8s" {
  name = "k8s"
}
