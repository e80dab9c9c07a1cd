resource "illumio-core_label_type" "unit" {
  key          = "bu"
  display_name = "Business unit"

  display_info {
    initial          = "BU"
    background_color = "#1a2b3c"
    sort_ordinal     = 5000
  }
}
