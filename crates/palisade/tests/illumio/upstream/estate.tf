# One resource of each type that illumio/illumio-core 1.1.6 has. The way back replaces each "first".

resource "illumio-core_label_type" "unit" {
  key          = "bu"
  display_name = "first unit"
  display_info {
    initial          = "BU"
    background_color = "#ffffff"
  }
}

resource "illumio-core_label" "shop" {
  key   = "app"
  value = "shop"
}

resource "illumio-core_label" "web" {
  key                     = "role"
  value                   = "web"
  external_data_set       = "cmdb"
  external_data_reference = "first"
}

resource "illumio-core_label" "db" {
  key   = "role"
  value = "db"
}

resource "illumio-core_label_group" "frontend" {
  name        = "frontend"
  key         = "role"
  description = "first"
  labels { href = illumio-core_label.web.href }
}

resource "illumio-core_ip_list" "office" {
  name        = "office"
  description = "first"
  ip_ranges { from_ip = "10.1.0.1/16" }
  ip_ranges { from_ip = "10.1.0.2/16" }
  ip_ranges { from_ip = "192.0.2.7/32" }
  ip_ranges {
    from_ip   = "10.1.9.1"
    to_ip     = "10.1.9.50"
    exclusion = true
  }
  fqdns { fqdn = "vpn.example.com" }
}

resource "illumio-core_service" "postgres" {
  name        = "PostgreSQL"
  description = "first"
  service_ports {
    proto = 6
    port  = 5432
  }
}

resource "illumio-core_service" "windows" {
  name        = "Windows DNS"
  description = "first"
  windows_services {
    service_name = "Dnscache"
    proto        = 17
    port         = 53
  }
  windows_egress_services { process_name = "agent.exe" }
}

resource "illumio-core_rule_set" "shop" {
  name        = "shop"
  description = "first"
  scopes {
    label { href = illumio-core_label.shop.href }
  }
  ip_tables_rules {
    enabled    = true
    ip_version = "4"
    actors { actors = "ams" }
    statements {
      table_name = "filter"
      chain_name = "INPUT"
      parameters = "-j LOG"
    }
  }
}

resource "illumio-core_security_rule" "web_to_db" {
  rule_set_href = illumio-core_rule_set.shop.href
  enabled       = true
  description   = "first"
  consumers {
    label_group { href = illumio-core_label_group.frontend.href }
  }
  consumers {
    ip_list { href = illumio-core_ip_list.office.href }
  }
  providers {
    label { href = illumio-core_label.db.href }
  }
  ingress_services { href = illumio-core_service.postgres.href }
  ingress_services {
    proto   = 17
    port    = 137
    to_port = 139
  }
  resolve_labels_as {
    consumers = ["workloads"]
    providers = ["workloads"]
  }
}

resource "illumio-core_enforcement_boundary" "rdp" {
  name = "first boundary"
  consumers { actors = "ams" }
  providers {
    label { href = illumio-core_label.shop.href }
  }
  ingress_services {
    proto = 6
    port  = 3389
  }
}

resource "illumio-core_virtual_service" "orders" {
  name        = "orders"
  description = "first"
  apply_to    = "host_only"
  service { href = illumio-core_service.postgres.href }
  labels { href = illumio-core_label.db.href }
  service_addresses { fqdn = "orders.example.com" }
}

resource "illumio-core_firewall_settings" "this" {
  ike_authentication_type = "certificate"
  static_policy_scopes {
    label { href = illumio-core_label.shop.href }
  }
}

resource "illumio-core_unmanaged_workload" "db" {
  name        = "db-1"
  description = "first"
  labels { href = illumio-core_label.db.href }
  interfaces {
    name       = "eth0"
    address    = "10.2.0.5"
    cidr_block = 24
  }
}

resource "illumio-core_service_binding" "orders" {
  virtual_service { href = replace(illumio-core_virtual_service.orders.href, "draft", "active") }
  workload { href = illumio-core_unmanaged_workload.db.href }
}

resource "illumio-core_managed_workload" "web" {
  name             = "web-1"
  description      = "first"
  enforcement_mode = "selective"
  labels { href = illumio-core_label.web.href }
}

resource "illumio-core_ven" "web" {
  status      = "active"
  description = "first"
}

resource "illumio-core_pairing_profile" "web" {
  name        = "web servers"
  description = "first"
  enabled     = true
  labels { href = illumio-core_label.web.href }
}

resource "illumio-core_pairing_keys" "web" {
  pairing_profile_href = illumio-core_pairing_profile.web.href
  token_count          = 2
}

resource "illumio-core_container_cluster" "main" {
  name        = "main"
  description = "first"
}

resource "illumio-core_container_cluster_workload_profile" "shop" {
  container_cluster_href = illumio-core_container_cluster.main.href
  name                   = "shop"
  description            = "first"
  managed                = true
  enforcement_mode       = "visibility_only"
  assign_labels { href = illumio-core_label.shop.href }
}

resource "illumio-core_organization_settings" "this" {
  audit_event_retention_seconds = 2592000
  audit_event_min_severity      = "warning"
}

resource "illumio-core_workload_settings" "this" {
  workload_disconnected_timeout_seconds {
    ven_type = "server"
    value    = 1800
  }
  workload_goodbye_timeout_seconds {
    ven_type = "server"
    value    = 600
  }
}

resource "illumio-core_syslog_destination" "siem" {
  description = "first"
  type        = "remote_syslog"
  pce_scope   = ["pce.example.com"]
  remote_syslog {
    address         = "siem.example.com"
    port            = 6514
    protocol        = 6
    tls_enabled     = true
    tls_verify_cert = true
  }
  audit_event_logger {
    configuration_event_included = true
    system_event_included        = false
    min_severity                 = "warning"
  }
  traffic_event_logger {
    traffic_flow_allowed_event_included             = false
    traffic_flow_potentially_blocked_event_included = true
    traffic_flow_blocked_event_included             = true
  }
  node_status_logger { node_status_included = false }
}

resource "illumio-core_traffic_collector_settings" "netbios" {
  transmission = "broadcast"
  action       = "drop"
  target {
    proto    = 17
    dst_port = 137
  }
}

resource "illumio-core_vulnerabilities" "known" {
  vulnerability {
    reference_id = "heartbleed"
    name         = "Heartbleed"
    description  = "first"
    score        = 75
    cve_ids      = ["CVE-2014-0160"]
  }
}

resource "illumio-core_vulnerability_report" "weekly" {
  reference_id = "weekly"
  name         = "first scan"
  report_type  = "qualys"
  scanned_ips  = ["10.2.0.5"]
}
