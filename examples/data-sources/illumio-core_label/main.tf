resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

data "illumio-core_label" "web" {
  href = illumio-core_label.web.href
}

output "label" {
  value = "${data.illumio-core_label.web.key}:${data.illumio-core_label.web.value}"
}
