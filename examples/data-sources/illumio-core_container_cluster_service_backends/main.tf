resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "Production Kubernetes"
}

data "illumio-core_container_cluster_service_backends" "main" {
  container_cluster_href = illumio-core_container_cluster.main.href
}

output "services" {
  value = data.illumio-core_container_cluster_service_backends.main.items[*].name
}
