resource "illumio-core_label_type" "unit" {
  key          = "bu"
  display_name = "Business unit"

  display_info {
    initial          = "BU"
    background_color = "#1a2b3c"
    sort_ordinal     = 5000
  }
}

data "illumio-core_label_types" "unit" {
  display_name = "Business"

  depends_on = [illumio-core_label_type.unit]
}

output "keys" {
  value = data.illumio-core_label_types.unit.items[*].key
}
