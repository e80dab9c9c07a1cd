data "consul_catalog_services" "all" {}
