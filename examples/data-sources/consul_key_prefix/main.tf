data "consul_key_prefix" "db" {
  path_prefix = "config/db/"
}
