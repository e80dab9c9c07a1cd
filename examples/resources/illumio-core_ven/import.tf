import {
  to = illumio-core_ven.web
  id = "web-1"
}
