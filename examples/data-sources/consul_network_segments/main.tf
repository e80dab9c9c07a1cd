data "consul_network_segments" "all" {}
