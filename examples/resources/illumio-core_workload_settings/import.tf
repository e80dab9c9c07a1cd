import {
  to = illumio-core_workload_settings.this
  id = "/orgs/1/settings/workloads"
}
