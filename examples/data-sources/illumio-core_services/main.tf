data "illumio-core_services" "all" {
  name       = "All Services"
  match_type = "exact"
}

output "protocol" {
  value = data.illumio-core_services.all.items[0].service_ports[0].proto
}
