import {
  to = illumio-core_label_group.frontend
  id = "frontend"
}
