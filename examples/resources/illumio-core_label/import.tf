import {
  to = illumio-core_label.web
  id = "role:web"
}
