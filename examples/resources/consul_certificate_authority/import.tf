import {
  to = consul_certificate_authority.this
  id = "consul-ca"
}
