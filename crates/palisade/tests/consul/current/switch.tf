variable "west" {
  type = string
}

provider "consul" {
  alias   = "west"
  address = var.west
}

resource "consul_peering_token" "west" {
  peer_name = "west"
  meta      = { owner = "platform" }
}

resource "consul_peering" "east" {
  provider      = consul.west
  peer_name     = "east"
  peering_token = consul_peering_token.west.peering_token
}

resource "consul_acl_policy" "gateway" {
  name  = "gateway"
  rules = "mesh = \"write\"\nservice \"edge\" { policy = \"write\" }"
}

resource "consul_acl_role" "gateway" {
  name     = "gateway"
  policies = [consul_acl_policy.gateway.id]
}

resource "consul_acl_token" "gateway" {
  description = "gateway"
  roles       = [consul_acl_role.gateway.name]
}

resource "consul_config_entry" "shop" {
  kind        = "service-defaults"
  name        = "shop"
  config_json = jsonencode({ Protocol = "http" })
}

resource "consul_config_entry" "certificate" {
  kind        = "inline-certificate"
  name        = "shop"
  config_json = jsonencode({ Certificate = file("shop.pem"), PrivateKey = file("shop.key") })
}

resource "consul_config_entry" "gateway" {
  kind = "api-gateway"
  name = "edge"
  config_json = jsonencode({
    Listeners = [{
      Name     = "web"
      Port     = 8443
      Protocol = "tcp"
      TLS      = { Certificates = [{ Kind = "inline-certificate", Name = consul_config_entry.certificate.name }] }
    }]
  })
}

# Upstream cannot write an http-route to Consul 1.16: it sends keys of later versions.
resource "consul_config_entry" "route" {
  kind = "tcp-route"
  name = "stock"
  config_json = jsonencode({
    Parents  = [{ Kind = "api-gateway", Name = consul_config_entry.gateway.name }]
    Services = [{ Name = "stock" }]
  })
}

resource "consul_config_entry" "login" {
  kind        = "jwt-provider"
  name        = "login"
  config_json = jsonencode({ Issuer = "login", JSONWebKeySet = { Local = { JWKS = base64encode("{\"keys\":[]}") } } })
}

resource "consul_config_entry" "exports" {
  kind = "exported-services"
  name = "default"
  config_json = jsonencode({
    Services = [{ Name = consul_config_entry.shop.name, Consumers = [{ Peer = consul_peering_token.west.peer_name }] }]
  })
}

resource "consul_config_entry" "callers" {
  kind = "service-intentions"
  name = consul_config_entry.shop.name
  config_json = jsonencode({
    JWT = { Providers = [{ Name = consul_config_entry.login.name }] }
    Sources = [
      { Name = "till", Peer = "west", Action = "allow" },
      { Name = "till", Action = "deny" },
      { Name = "edge", Action = "allow" },
    ]
  })
}

resource "consul_config_entry" "remote_shop" {
  provider    = consul.west
  kind        = "service-resolver"
  name        = "shop"
  config_json = jsonencode({ Redirect = { Service = "shop", Peer = consul_peering.east.peer_name } })
}
