resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

data "illumio-core_labels" "web" {
  key        = "role"
  value      = illumio-core_label.web.value
  match_type = "exact"

  depends_on = [illumio-core_label.web]
}

output "values" {
  value = data.illumio-core_labels.web.items[*].value
}
