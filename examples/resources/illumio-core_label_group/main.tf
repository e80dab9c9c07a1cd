resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

resource "illumio-core_label_group" "frontend" {
  name        = "frontend"
  key         = "role"
  description = "Faces customers"

  labels {
    href = illumio-core_label.web.href
  }
}
