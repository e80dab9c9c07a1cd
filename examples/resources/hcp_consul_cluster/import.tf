import {
  to = hcp_consul_cluster.main
  id = "Payments"
}
