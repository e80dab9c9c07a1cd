resource "consul_config_entry_service_resolver" "web" {
  name            = "web"
  default_subset  = "stable"
  connect_timeout = "90s"

  subsets {
    name   = "stable"
    filter = "Service.Meta.track == stable"
  }

  failover {
    subset_name = "*"
    service     = "web-standby"
  }
}
