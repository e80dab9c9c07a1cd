resource "illumio-core_traffic_collector_settings" "netbios" {
  transmission = "broadcast"
  action       = "drop"

  target {
    proto    = 17
    dst_port = 137
  }
}
