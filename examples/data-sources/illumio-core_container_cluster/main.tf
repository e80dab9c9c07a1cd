resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "Production Kubernetes"
}

data "illumio-core_container_cluster" "main" {
  href = illumio-core_container_cluster.main.href
}

output "online" {
  value = data.illumio-core_container_cluster.main.online
}
