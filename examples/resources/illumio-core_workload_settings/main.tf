resource "illumio-core_workload_settings" "this" {
  workload_disconnected_timeout_seconds {
    value = 1800
  }

  workload_goodbye_timeout_seconds {
    value = 600
  }
}
