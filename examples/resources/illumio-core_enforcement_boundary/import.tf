import {
  to = illumio-core_enforcement_boundary.rdp
  id = "No RDP to production"
}
