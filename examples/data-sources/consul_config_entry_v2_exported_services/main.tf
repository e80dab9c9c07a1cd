data "consul_config_entry_v2_exported_services" "billing" {
  name = "billing"
  kind = "ExportedServices"
}
