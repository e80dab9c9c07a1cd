import {
  to = consul_peering_token.us
  id = "us"
}
