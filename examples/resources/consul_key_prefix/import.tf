import {
  to = consul_key_prefix.db
  id = "config/db/"
}
