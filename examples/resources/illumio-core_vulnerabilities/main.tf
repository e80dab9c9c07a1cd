resource "illumio-core_vulnerabilities" "known" {
  vulnerability {
    reference_id = "heartbleed"
    name         = "Heartbleed"
    score        = 75
    cve_ids      = ["CVE-2014-0160"]
  }
}
