resource "illumio-core_ip_list" "office" {
  name        = "office"
  description = "Head office"

  ip_ranges {
    from_ip = "10.1.0.0/16"
  }

  ip_ranges {
    from_ip     = "10.1.9.1"
    to_ip       = "10.1.9.50"
    exclusion   = true
    description = "Guests"
  }

  fqdns {
    fqdn = "vpn.example.com"
  }
}
