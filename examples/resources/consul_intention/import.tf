import {
  to = consul_intention.database
  id = "api:db"
}
