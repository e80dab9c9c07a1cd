import {
  to = consul_catalog_entry.mail
  id = "mail-1"
}
