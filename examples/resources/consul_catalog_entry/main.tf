resource "consul_catalog_entry" "mail" {
  node    = "mail-1"
  address = "192.0.2.20"

  service {
    name = "smtp"
    port = 25
    tags = ["relay"]
  }
}
