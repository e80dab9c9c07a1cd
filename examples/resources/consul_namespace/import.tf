import {
  to = consul_namespace.billing
  id = "billing"
}
