import {
  to = illumio-core_ven.web
  id = "web-1.example.com"
}

resource "illumio-core_ven" "web" {
  status      = "suspended"
  description = "Under maintenance"
}
