variable "cluster_ca" {
  type = string
}

variable "reviewer_jwt" {
  type      = string
  ephemeral = true
}

resource "consul_acl_auth_method" "k8s" {
  name = "k8s"
  type = "kubernetes"

  config_json = jsonencode({
    Host   = "https://127.0.0.1:6443"
    CACert = var.cluster_ca
  })

  config_json_wo         = jsonencode({ ServiceAccountJWT = var.reviewer_jwt })
  config_json_wo_version = 1
}
