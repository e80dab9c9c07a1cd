import {
  to = illumio-core_pairing_profile.web
  id = "web servers"
}
