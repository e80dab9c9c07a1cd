resource "consul_key_prefix" "db" {
  path_prefix = "config/db/"

  subkeys = {
    "host"     = "db.service.consul"
    "pool/max" = "20"
  }

  subkey {
    path  = "mode"
    value = "primary"
    flags = 2
  }
}
