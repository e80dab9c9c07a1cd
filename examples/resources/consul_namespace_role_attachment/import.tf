import {
  to = consul_namespace_role_attachment.observer
  id = "default:observer"
}
