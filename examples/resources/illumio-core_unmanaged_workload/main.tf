resource "illumio-core_label" "db" {
  key   = "role"
  value = "db"
}

resource "illumio-core_unmanaged_workload" "db" {
  name        = "db-1"
  hostname    = "db-1.example.com"
  description = "The orders database"

  interfaces {
    name       = "eth0"
    address    = "10.2.0.5"
    cidr_block = 24
  }

  labels {
    href = illumio-core_label.db.href
  }
}
