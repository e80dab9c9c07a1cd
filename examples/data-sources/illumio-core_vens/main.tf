data "illumio-core_vens" "active" {
  status = "active"
}

output "hostnames" {
  value = data.illumio-core_vens.active.items[*].hostname
}
