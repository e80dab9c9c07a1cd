import {
  to = illumio-core_organization_settings.this
  id = "/orgs/1/settings/events"
}
