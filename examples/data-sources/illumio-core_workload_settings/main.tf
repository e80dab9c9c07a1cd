data "illumio-core_workload_settings" "current" {}

output "server_timeouts" {
  value = [for timeout in data.illumio-core_workload_settings.current.workload_goodbye_timeout_seconds : timeout.value if timeout.ven_type == "server"]
}
