resource "consul_certificate_authority" "this" {
  connect_provider = "consul"

  config_json = jsonencode({
    LeafCertTTL         = "24h"
    IntermediateCertTTL = "8760h"
  })
}
