resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "Production Kubernetes"
}
