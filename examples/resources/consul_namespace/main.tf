resource "consul_namespace" "billing" {
  name            = "billing"
  description     = "Invoices and payments"
  policy_defaults = ["service-discovery"]
  meta            = { team = "finance" }
}
