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

data "illumio-core_label_groups" "frontend" {
  key = "role"

  depends_on = [illumio-core_label_group.frontend]
}

output "names" {
  value = data.illumio-core_label_groups.frontend.items[*].name
}
