import {
  to = consul_acl_auth_method.k8s
  id = "k8s"
}
