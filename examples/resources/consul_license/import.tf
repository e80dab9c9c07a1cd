import {
  to = consul_license.this
  id = "license"
}
