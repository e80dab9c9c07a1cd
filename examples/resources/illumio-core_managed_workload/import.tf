import {
  to = illumio-core_managed_workload.web
  id = "web-1"
}
