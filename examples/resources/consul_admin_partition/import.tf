import {
  to = consul_admin_partition.retail
  id = "retail"
}
