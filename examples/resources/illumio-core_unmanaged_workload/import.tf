import {
  to = illumio-core_unmanaged_workload.db
  id = "db-1"
}
