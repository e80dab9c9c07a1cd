data "illumio-core_organization_settings" "current" {}

output "event_format" {
  value = data.illumio-core_organization_settings.current.format
}
