resource "consul_config_entry_v2_exported_services" "billing" {
  name           = "billing"
  kind           = "ExportedServices"
  partition      = "default"
  services       = ["invoices"]
  peer_consumers = ["eu"]
}
