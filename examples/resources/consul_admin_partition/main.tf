resource "consul_admin_partition" "retail" {
  name        = "retail"
  description = "Shops and tills"
}
