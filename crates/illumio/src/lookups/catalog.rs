//! Every data source.

use super::tables::{self, Table};
use super::{Lookup, many, one};
use crate::estate::{
    Binding, PairingProfile, ServiceBackend, StoredInterface, StoredVulnerability, Ven, Workload,
};
use crate::kind::*;
use crate::policy::{IpList, Label, LabelGroup, LabelType};
use crate::settings::{EventSettings, SyslogDestination, TrafficFilter, WorkloadSettings};

const WORKLOAD_FILTERS: &str = "name hostname description ip_address labels managed online os_id ven enforcement_mode \
    visibility_level log_traffic include_deleted container_clusters policy_health agent_active_pce_fqdn \
    security_policy_sync_state security_policy_update_mode last_heartbeat_on_gte last_heartbeat_on_lte \
    vulnerability_summary_vulnerability_exposure_score_gte vulnerability_summary_vulnerability_exposure_score_lte external";

const VEN_FILTERS: &str = "name hostname description ip_address labels os status health condition activation_type \
    active_pce_fqdn container_clusters disconnected_before upgrade_pending version_gte version_lte \
    last_goodbye_at_gte last_goodbye_at_lte last_heartbeat_at_gte last_heartbeat_at_lte";

const VIRTUAL_SERVICE_FILTERS: &str = "name description labels usage service service_address_fqdn service_address_ip \
    service_ports_port service_ports_proto external";

const PROFILE_FILTERS: &str =
    "name namespace assign_labels enforcement_mode visibility_level linked managed";

/// In a list of filters, `external` stands for `external_data_set` and `external_data_reference`.
#[rustfmt::skip]
pub fn all() -> Vec<Lookup> {
    vec![
        one("illumio-core_container_cluster", &CLUSTER, tables::cluster),
        many("illumio-core_container_clusters", &CLUSTER, tables::cluster, "name"),
        many("illumio-core_container_cluster_service_backends", &SERVICE_BACKEND, Table::of::<ServiceBackend>, ""),
        one("illumio-core_container_cluster_workload_profile", &CLUSTER_PROFILE, tables::cluster_profile),
        many("illumio-core_container_cluster_workload_profiles", &CLUSTER_PROFILE, tables::cluster_profile, PROFILE_FILTERS),
        one("illumio-core_enforcement_boundary", &BOUNDARY, tables::boundary),
        many("illumio-core_enforcement_boundaries", &BOUNDARY, tables::boundaries, "name labels service service_ports_port service_ports_proto"),
        one("illumio-core_firewall_settings", &FIREWALL_SETTINGS, tables::firewall_settings),
        one("illumio-core_ip_list", &IP_LIST, Table::listed::<IpList>),
        many("illumio-core_ip_lists", &IP_LIST, Table::listed::<IpList>, "name description fqdn ip_address external"),
        one("illumio-core_label", &LABEL, Table::of::<Label>),
        many("illumio-core_labels", &LABEL, Table::of::<Label>, "value key include_deleted usage external"),
        one("illumio-core_label_group", &LABEL_GROUP, Table::listed::<LabelGroup>),
        many("illumio-core_label_groups", &LABEL_GROUP, Table::listed::<LabelGroup>, "name description key usage external"),
        one("illumio-core_label_type", &LABEL_TYPE, tables::label_type),
        many("illumio-core_label_types", &LABEL_TYPE, Table::of::<LabelType>, "display_name key include_deleted external"),
        one("illumio-core_organization_settings", &EVENT_SETTINGS, Table::of::<EventSettings>),
        one("illumio-core_pairing_profile", &PAIRING_PROFILE, Table::listed::<PairingProfile>),
        many("illumio-core_pairing_profiles", &PAIRING_PROFILE, Table::listed::<PairingProfile>, "name description labels agent_software_release external"),
        one("illumio-core_rule_set", &RULE_SET, tables::rule_set),
        many("illumio-core_rule_sets", &RULE_SET, tables::rule_sets, "name description labels external"),
        one("illumio-core_security_rule", &RULE, tables::rule),
        many("illumio-core_security_rules", &RULE, tables::rule, "external"),
        one("illumio-core_service", &SERVICE, tables::service),
        many("illumio-core_services", &SERVICE, tables::service, "name description port proto external"),
        one("illumio-core_service_binding", &BINDING, Table::of::<Binding>),
        many("illumio-core_service_bindings", &BINDING, tables::bindings, "virtual_service workload external"),
        one("illumio-core_syslog_destination", &SYSLOG, Table::listed::<SyslogDestination>),
        many("illumio-core_syslog_destinations", &SYSLOG, Table::listed::<SyslogDestination>, ""),
        one("illumio-core_traffic_collector_settings", &TRAFFIC_FILTER, Table::of::<TrafficFilter>),
        many("illumio-core_traffic_collector_settings_list", &TRAFFIC_FILTER, Table::of::<TrafficFilter>, ""),
        one("illumio-core_ven", &VEN, Table::listed::<Ven>),
        many("illumio-core_vens", &VEN, Table::listed::<Ven>, VEN_FILTERS),
        one("illumio-core_virtual_service", &VIRTUAL_SERVICE, tables::virtual_service),
        many("illumio-core_virtual_services", &VIRTUAL_SERVICE, tables::virtual_services, VIRTUAL_SERVICE_FILTERS),
        one("illumio-core_vulnerability", &VULNERABILITY, Table::listed::<StoredVulnerability>),
        many("illumio-core_vulnerabilities", &VULNERABILITY, Table::listed::<StoredVulnerability>, ""),
        one("illumio-core_vulnerability_report", &REPORT, tables::report),
        many("illumio-core_vulnerability_reports", &REPORT, tables::report, ""),
        one("illumio-core_workload", &WORKLOAD, Table::listed::<Workload>),
        many("illumio-core_workloads", &WORKLOAD, Table::listed::<Workload>, WORKLOAD_FILTERS),
        many("illumio-core_workload_interfaces", &INTERFACE, Table::of::<StoredInterface>, ""),
        one("illumio-core_workload_settings", &WORKLOAD_SETTINGS, Table::of::<WorkloadSettings>),
    ]
}
