resource "consul_acl_policy" "it" {
  name        = "courier"
  description = "TEXT"
  rules       = "operator = \"read\""
}

resource "consul_acl_role" "it" {
  name        = "courier"
  description = "TEXT"
}

resource "consul_acl_token" "it" {
  description = "courier TEXT"
}

resource "consul_acl_binding_rule" "it" {
  auth_method = "k8s"
  description = "TEXT"
  bind_type   = "service"
  bind_name   = "courier"
}

resource "consul_prepared_query" "it" {
  name    = "courier"
  service = "TEXT"
}

resource "consul_node" "it" {
  name    = "courier"
  address = "192.0.2.2"
  meta    = { note = "TEXT" }
}

resource "consul_service" "it" {
  node = "depot"
  name = "courier"
  tags = ["TEXT"]
}

resource "consul_agent_service" "it" {
  name = "porter"
  tags = ["TEXT"]
}

resource "consul_key_prefix" "it" {
  path_prefix = "courier/"
  subkeys     = { note = "TEXT" }
}

resource "consul_keys" "it" {
  key {
    path   = "courier-note"
    value  = "TEXT"
    delete = true
  }
}
