resource "consul_prepared_query" "db" {
  name         = "postgres-primary"
  service      = "postgres"
  tags         = ["primary"]
  only_passing = true

  failover {
    nearest_n = 2
  }

  dns {
    ttl = "30s"
  }
}
