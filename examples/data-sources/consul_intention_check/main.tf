resource "consul_service_intention" "api_to_db" {
  source_name      = "api"
  destination_name = "db"
  action           = "allow"
}

data "consul_intention_check" "api_to_db" {
  source      = "api"
  destination = "db"
  depends_on  = [consul_service_intention.api_to_db]
}

check "the_database_is_shut_to_the_web" {
  data "consul_intention_check" "web_to_db" {
    source      = "web"
    destination = "db"
  }

  assert {
    condition     = data.consul_intention_check.web_to_db.denied
    error_message = "web can reach db by ${data.consul_intention_check.web_to_db.decided_by}."
  }
}

data "consul_intention_check" "callers_of_db" {
  source      = "*"
  destination = consul_service_intention.api_to_db.destination_name
  depends_on  = [consul_service_intention.api_to_db]
}
