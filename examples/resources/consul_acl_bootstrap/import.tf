import {
  to = consul_acl_bootstrap.cluster
  id = "Bootstrap Token (Global Management)"
}
