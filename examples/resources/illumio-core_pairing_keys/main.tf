resource "illumio-core_pairing_profile" "web" {
  name    = "web servers"
  enabled = true
}

# Needs ILLUMIO_AES_GCM_KEY, for example from `openssl rand -hex 32`.
resource "illumio-core_pairing_keys" "web" {
  pairing_profile_href = illumio-core_pairing_profile.web.href
  token_count          = 2
}
