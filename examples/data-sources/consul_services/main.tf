data "consul_services" "all" {}
