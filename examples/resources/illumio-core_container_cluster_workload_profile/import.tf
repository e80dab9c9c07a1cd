import {
  to = illumio-core_container_cluster_workload_profile.shop
  id = "/orgs/1/container_clusters/3f1c9a52-7b0e-4d68-a1f4-5c2e8d90b7a3/container_workload_profiles/8d2b6e41-0c5a-4f97-b3e8-1a7f4c9d2e60"
}
