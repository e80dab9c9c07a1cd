variable "license" {
  type      = string
  sensitive = true
}

resource "consul_license" "this" {
  license = var.license
}
