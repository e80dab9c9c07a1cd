import {
  to = consul_network_area.dc2
  id = "dc2"
}
