import {
  to = illumio-core_vulnerabilities.known
  id = "/orgs/1/vulnerabilities/heartbleed"
}
