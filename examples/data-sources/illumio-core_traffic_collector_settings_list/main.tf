resource "illumio-core_traffic_collector_settings" "netbios" {
  transmission = "broadcast"
  action       = "drop"

  target {
    proto    = 17
    dst_port = 137
  }
}

data "illumio-core_traffic_collector_settings_list" "netbios" {
  depends_on = [illumio-core_traffic_collector_settings.netbios]
}

output "actions" {
  value = data.illumio-core_traffic_collector_settings_list.netbios.items[*].action
}
