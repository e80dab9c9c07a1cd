import {
  to = illumio-core_label_type.unit
  id = "bu"
}
