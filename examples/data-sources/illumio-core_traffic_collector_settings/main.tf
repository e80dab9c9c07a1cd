resource "illumio-core_traffic_collector_settings" "netbios" {
  transmission = "broadcast"
  action       = "drop"

  target {
    proto    = 17
    dst_port = 137
  }
}

data "illumio-core_traffic_collector_settings" "netbios" {
  href = illumio-core_traffic_collector_settings.netbios.href
}

output "transmission" {
  value = data.illumio-core_traffic_collector_settings.netbios.transmission
}
