import {
  to = consul_prepared_query.db
  id = "postgres-primary"
}
