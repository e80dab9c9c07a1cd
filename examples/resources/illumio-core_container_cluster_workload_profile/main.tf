resource "illumio-core_label" "shop" {
  key   = "app"
  value = "shop"
}

resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "Production Kubernetes"
}

resource "illumio-core_container_cluster_workload_profile" "shop" {
  container_cluster_href = illumio-core_container_cluster.main.href
  name                   = "shop"
  managed                = true
  enforcement_mode       = "visibility_only"

  labels {
    key = "app"

    assignment {
      href = illumio-core_label.shop.href
    }
  }
}
