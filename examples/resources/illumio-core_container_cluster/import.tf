import {
  to = illumio-core_container_cluster.main
  id = "main"
}
