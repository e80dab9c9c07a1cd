variable "management_secret" {
  type      = string
  ephemeral = true
}

resource "consul_acl_bootstrap" "cluster" {
  secret_id_wo = var.management_secret
}
