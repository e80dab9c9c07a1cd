import {
  to = consul_namespace_policy_attachment.discovery
  id = "default:service-discovery"
}
