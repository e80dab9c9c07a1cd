data "illumio-core_vens" "web" {
  hostname = "web-1.example.com"
}

data "illumio-core_ven" "web" {
  href = data.illumio-core_vens.web.items[0].href
}

output "status" {
  value = data.illumio-core_ven.web.status
}
