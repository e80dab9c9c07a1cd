resource "consul_config_entry" "http_everywhere" {
  kind        = "proxy-defaults"
  name        = "global"
  config_json = jsonencode({ Config = { protocol = "http" } })
}

resource "consul_config_entry_service_splitter" "web" {
  name = "web"

  splits {
    weight  = 66.67
    service = "web"
  }

  splits {
    weight  = 33.33
    service = "web-next"
  }

  depends_on = [consul_config_entry.http_everywhere]
}
