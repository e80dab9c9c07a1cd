import {
  to = illumio-core_virtual_service.orders
  id = "orders"
}
