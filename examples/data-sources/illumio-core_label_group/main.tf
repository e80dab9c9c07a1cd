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

data "illumio-core_label_group" "frontend" {
  href = illumio-core_label_group.frontend.href
}

output "members" {
  value = data.illumio-core_label_group.frontend.labels[*].value
}
