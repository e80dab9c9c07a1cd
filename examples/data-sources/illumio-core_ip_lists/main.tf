data "illumio-core_ip_lists" "any" {
  name       = "Any (0.0.0.0/0 and ::/0)"
  match_type = "exact"
  pversion   = "active"
}

output "ranges" {
  value = data.illumio-core_ip_lists.any.items[0].ip_ranges[*].from_ip
}
