import {
  to = consul_node.db
  id = "db-1"
}
