resource "illumio-core_vulnerabilities" "known" {
  vulnerability {
    reference_id = "heartbleed"
    name         = "Heartbleed"
    score        = 75
    cve_ids      = ["CVE-2014-0160"]
  }
}

data "illumio-core_vulnerabilities" "known" {
  depends_on = [illumio-core_vulnerabilities.known]
}

output "names" {
  value = data.illumio-core_vulnerabilities.known.items[*].name
}
