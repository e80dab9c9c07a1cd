resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

import {
  to = illumio-core_managed_workload.web
  id = "web-1.example.com"
}

resource "illumio-core_managed_workload" "web" {
  name             = "web-1"
  enforcement_mode = "selective"

  labels {
    href = illumio-core_label.web.href
  }
}
