data "consul_peerings" "all" {}
