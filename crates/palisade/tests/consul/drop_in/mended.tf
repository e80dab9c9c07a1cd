resource "consul_config_entry_service_defaults" "bare" {
  for_each = toset(["ledger", "ledger-trial"])
  name     = each.key
  protocol = "http"
  expose {}
}

resource "consul_config_entry_service_resolver" "without_timeouts" {
  name           = "ledger"
  default_subset = "stable"
  subsets {
    name         = "stable"
    filter       = "Service.Meta.track == stable"
    only_passing = true
  }
}

resource "consul_config_entry_service_splitter" "without_headers" {
  name = "ledger"
  splits {
    weight  = 66.67
    service = "ledger"
  }
  splits {
    weight  = 33.33
    service = "ledger-trial"
  }
}

resource "consul_keys" "empty" {
  key {
    path  = "open"
    value = ""
  }
}

variable "is_block" {
  default = true
}

resource "consul_key_prefix" "shop" {
  path_prefix = "shop/"
  subkeys     = var.is_block ? {} : { currency = "NOK" }
  dynamic "subkey" {
    for_each = var.is_block ? ["NOK"] : []
    content {
      path  = "currency"
      value = subkey.value
    }
  }
}

data "consul_services" "all" {}

output "names" {
  value = data.consul_services.all.names
}
