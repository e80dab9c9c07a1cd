data "illumio-core_firewall_settings" "current" {}

output "static_policy_label" {
  value = data.illumio-core_firewall_settings.current.static_policy_scopes[0][0].label.value
}
