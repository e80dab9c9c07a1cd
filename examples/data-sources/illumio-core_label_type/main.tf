resource "illumio-core_label_type" "unit" {
  key          = "bu"
  display_name = "Business unit"

  display_info {
    initial          = "BU"
    background_color = "#1a2b3c"
    sort_ordinal     = 5000
  }
}

data "illumio-core_label_type" "unit" {
  href = illumio-core_label_type.unit.href
}

output "initial" {
  value = data.illumio-core_label_type.unit.display_info[0].initial
}
