resource "illumio-core_pairing_profile" "web" {
  name    = "web servers"
  enabled = true
}

ephemeral "illumio-core_pairing_key" "web" {
  pairing_profile_href = illumio-core_pairing_profile.web.href
}

resource "terraform_data" "host" {
  provisioner "local-exec" {
    command = "echo ${ephemeral.illumio-core_pairing_key.web.activation_code}> activation_code"
  }
}
