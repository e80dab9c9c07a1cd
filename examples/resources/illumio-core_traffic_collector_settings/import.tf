import {
  to = illumio-core_traffic_collector_settings.netbios
  id = "/orgs/1/settings/traffic_collector/3f1c9a52-7b0e-4d68-a1f4-5c2e8d90b7a3"
}
