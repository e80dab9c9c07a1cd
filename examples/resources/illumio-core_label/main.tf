resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}
