# With `full` false, every optional argument is left out.
variable "full" {
  type = bool
}

locals {
  if_full = var.full ? [1] : []
  text    = var.full ? "text" : null
}

resource "illumio-core_label" "of" {
  for_each = { web = "role", db = "role", shop = "app", prod = "env" }
  key      = each.value
  value    = var.full ? each.key : "renamed-${each.key}"
}

resource "illumio-core_label_group" "inner" {
  name = "inner"
  key  = "env"
  labels { href = illumio-core_label.of["prod"].href }
}

resource "illumio-core_label_group" "outer" {
  name                    = "outer"
  key                     = "env"
  description             = local.text
  external_data_set       = local.text
  external_data_reference = local.text
  dynamic "sub_groups" {
    for_each = local.if_full
    content { href = illumio-core_label_group.inner.href }
  }
}

resource "illumio-core_service" "icmp" {
  name = "icmp"
  service_ports {
    proto     = 1
    icmp_type = 0
    icmp_code = var.full ? 0 : null
  }
  service_ports { proto = -1 }
}

resource "illumio-core_service" "windows" {
  name = "windows"
  windows_services {
    service_name = "Dnscache"
    process_name = var.full ? "C:\\Windows\\svchost.exe" : null
    proto        = var.full ? 17 : null
    port         = var.full ? 53 : null
  }
  dynamic "windows_egress_services" {
    for_each = local.if_full
    content { process_name = "C:\\agent.exe" }
  }
}

resource "illumio-core_unmanaged_workload" "host" {
  hostname                                   = "host"
  name                                       = local.text
  description                                = local.text
  public_ip                                  = var.full ? "2001:DB8::1" : null
  os_id                                      = local.text
  os_detail                                  = local.text
  data_center                                = local.text
  data_center_zone                           = local.text
  distinguished_name                         = local.text
  service_provider                           = local.text
  service_principal_name                     = local.text
  agent_to_pce_certificate_authentication_id = local.text
  enforcement_mode                           = var.full ? "full" : null
  dynamic "interfaces" {
    for_each = var.full ? ["10.0.0.2", "FE80::2"] : []
    content {
      name          = "eth0"
      address       = interfaces.value
      link_state    = "up"
      friendly_name = "uplink"
    }
  }
}

resource "illumio-core_virtual_service" "orders" {
  name         = "orders"
  apply_to     = "internal_bridge_network"
  ip_overrides = var.full ? ["10.1.0.0/16", "10.2.0.1"] : null
  dynamic "service" {
    for_each = local.if_full
    content { href = illumio-core_service.icmp.href }
  }
  dynamic "service_ports" {
    for_each = var.full ? [] : [1]
    content { proto = 17 }
  }
}

data "illumio-core_ip_lists" "any" {
  name     = "Any"
  pversion = "active"
}

resource "illumio-core_rule_set" "shop" {
  name = "shop"
  scopes {
    label { href = illumio-core_label.of["shop"].href }
  }
  dynamic "scopes" {
    for_each = local.if_full
    content {
      label_group { href = illumio-core_label_group.outer.href }
    }
  }
  dynamic "ip_tables_rules" {
    for_each = var.full ? ["4", "6"] : []
    content {
      enabled    = false
      ip_version = ip_tables_rules.value
      actors {
        workload { href = illumio-core_unmanaged_workload.host.href }
      }
      actors {
        label_group { href = illumio-core_label_group.inner.href }
      }
      statements {
        table_name = "filter"
        chain_name = "INPUT"
        parameters = "-j LOG"
      }
    }
  }
}

resource "illumio-core_security_rule" "rule" {
  rule_set_href        = illumio-core_rule_set.shop.href
  enabled              = true
  description          = local.text
  sec_connect          = var.full ? true : null
  unscoped_consumers   = var.full ? true : null
  network_type         = var.full ? "non_brn" : "brn"
  use_workload_subnets = var.full ? ["providers", "consumers"] : null
  consumers {
    ip_list { href = data.illumio-core_ip_lists.any.items[0].href }
  }
  # Off the corporate network, one side holds only IP lists.
  dynamic "consumers" {
    for_each = var.full ? [] : [1]
    content {
      workload { href = illumio-core_unmanaged_workload.host.href }
    }
  }
  dynamic "consumers" {
    for_each = var.full ? [] : [1]
    content { actors = "container_host" }
  }
  providers {
    virtual_service { href = illumio-core_virtual_service.orders.href }
  }
  providers {
    exclusion = var.full ? true : null
    label { href = illumio-core_label.of["db"].href }
  }
  dynamic "ingress_services" {
    for_each = var.full ? [illumio-core_service.icmp.href, illumio-core_service.windows.href] : []
    content { href = ingress_services.value }
  }
  resolve_labels_as {
    consumers = ["workloads"]
    providers = var.full ? ["workloads", "virtual_services"] : ["virtual_services"]
  }
}

resource "illumio-core_deny_rule" "rule" {
  rule_set_href = illumio-core_rule_set.shop.href
  description   = local.text
  network_type  = var.full ? "brn" : null
  consumers {
    ip_list { href = data.illumio-core_ip_lists.any.items[0].href }
  }
  dynamic "providers" {
    for_each = ["web", "db"]
    content {
      exclusion = var.full && providers.value == "web" ? true : null
      label { href = illumio-core_label.of[providers.value].href }
    }
  }
  providers {
    workload { href = illumio-core_unmanaged_workload.host.href }
  }
  ingress_services { href = illumio-core_service.windows.href }
  ingress_services {
    proto   = 17
    port    = 137
    to_port = var.full ? 139 : null
  }
}

resource "illumio-core_firewall_settings" "this" {
  firewall_coexistence {
    illumio_primary = var.full
    workload_mode   = var.full ? "enforced" : null
    scope { href = illumio-core_label.of["web"].href }
  }
}

resource "illumio-core_label_type" "unit" {
  key          = "bu"
  display_name = "Unit"
  dynamic "display_info" {
    for_each = local.if_full
    content {
      foreground_color    = "#FFF"
      display_name_plural = "Units"
    }
  }
}

resource "illumio-core_traffic_collector_settings" "aggregate" {
  transmission = var.full ? "multicast" : "broadcast"
  action       = "aggregate"
}

data "illumio-core_rule_set" "shop" {
  href       = illumio-core_rule_set.shop.href
  depends_on = [illumio-core_deny_rule.rule, illumio-core_security_rule.rule]
}
