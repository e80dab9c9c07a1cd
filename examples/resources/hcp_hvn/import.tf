import {
  to = hcp_hvn.main
  id = "main"
}
