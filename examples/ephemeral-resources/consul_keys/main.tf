ephemeral "consul_keys" "db" {
  key {
    name = "password"
    path = "config/db/password"
  }
}

# The password reaches Consul without ever being in a plan or state.
resource "consul_keys" "web" {
  values_wo         = { "config/web/db-password" = ephemeral.consul_keys.db.var.password }
  values_wo_version = 1
}
