data "consul_catalog_nodes" "all" {}
