import {
  to = illumio-core_rule_set.shop
  id = "shop"
}
