import {
  to = consul_config_entry_v2_exported_services.billing
  id = "default/ExportedServices/billing"
}
