data "consul_keys" "db" {
  key {
    name = "host"
    path = "config/db/host"
  }

  key {
    name    = "port"
    path    = "config/db/port"
    default = "5432"
  }
}
