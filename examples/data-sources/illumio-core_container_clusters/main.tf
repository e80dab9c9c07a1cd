resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "Production Kubernetes"
}

data "illumio-core_container_clusters" "main" {
  name       = illumio-core_container_cluster.main.name
  match_type = "exact"

  depends_on = [illumio-core_container_cluster.main]
}

output "descriptions" {
  value = data.illumio-core_container_clusters.main.items[*].description
}
