resource "illumio-core_label" "web" {
  key   = "role"
  value = "web"
}

resource "illumio-core_pairing_profile" "web" {
  name                 = "web servers"
  enabled              = true
  enforcement_mode     = "selective"
  allowed_uses_per_key = 1
  key_lifespan         = 3600

  labels {
    href = illumio-core_label.web.href
  }
}

data "illumio-core_pairing_profile" "web" {
  href = illumio-core_pairing_profile.web.href
}

output "key_lifespan" {
  value = data.illumio-core_pairing_profile.web.key_lifespan
}
