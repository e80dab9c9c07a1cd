import {
  to = consul_peering.eu
  id = "eu"
}
