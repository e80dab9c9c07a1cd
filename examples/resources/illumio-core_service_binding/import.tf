import {
  to = illumio-core_service_binding.orders
  id = "/orgs/1/service_bindings/3f1c9a52-7b0e-4d68-a1f4-5c2e8d90b7a3"
}
