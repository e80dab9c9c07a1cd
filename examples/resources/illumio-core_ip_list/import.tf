import {
  to = illumio-core_ip_list.office
  id = "office"
}
