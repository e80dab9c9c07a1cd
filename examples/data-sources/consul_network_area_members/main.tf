variable "area_id" {
  type = string
}

data "consul_network_area_members" "dc2" {
  uuid = var.area_id
}
