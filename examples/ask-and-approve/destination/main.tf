variable "approved" {
  description = "Callers that the ledger team has agreed to. Changing this is the approval."
  type        = set(string)
  default     = []
}

data "consul_key_prefix" "requests" {
  path_prefix = "access-requests/ledger/"
}

locals {
  requests = data.consul_key_prefix.requests.subkeys
}

# A grant needs both a request and an approval, so either side can end it.
resource "consul_service_intention" "approved" {
  for_each = setintersection(var.approved, keys(local.requests))

  source_name      = each.key
  destination_name = "ledger"
  action           = "allow"
  description      = substr(local.requests[each.key], 0, 120)
}

output "waiting" {
  value = setsubtract(keys(local.requests), var.approved)
}
