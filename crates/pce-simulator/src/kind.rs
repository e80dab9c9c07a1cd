//! The kinds of object, and where each lives.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    IpList,
    Service,
    LabelGroup,
    RuleSet,
    Rule,
    DenyRule,
    Boundary,
    VirtualService,
    FirewallSettings,
    Label,
    LabelType,
    Workload,
    Ven,
    PairingProfile,
    Binding,
    Cluster,
    ClusterProfile,
    ServiceBackend,
    EventSettings,
    WorkloadSettings,
    Syslog,
    TrafficFilter,
    Vulnerability,
    Report,
    UserGroup,
    Network,
}

/// Collections by their path below the organization. `*` is the id of a parent.
const COLLECTIONS: &[(Kind, &str)] = &[
    (Kind::IpList, "sec_policy/draft/ip_lists"),
    (Kind::Service, "sec_policy/draft/services"),
    (Kind::LabelGroup, "sec_policy/draft/label_groups"),
    (Kind::RuleSet, "sec_policy/draft/rule_sets"),
    (Kind::Rule, "sec_policy/draft/rule_sets/*/sec_rules"),
    (Kind::DenyRule, "sec_policy/draft/rule_sets/*/deny_rules"),
    (Kind::Boundary, "sec_policy/draft/enforcement_boundaries"),
    (Kind::VirtualService, "sec_policy/draft/virtual_services"),
    (Kind::Label, "labels"),
    (Kind::LabelType, "label_dimensions"),
    (Kind::Workload, "workloads"),
    (Kind::Ven, "vens"),
    (Kind::PairingProfile, "pairing_profiles"),
    (Kind::Binding, "service_bindings"),
    (Kind::Cluster, "container_clusters"),
    (Kind::ClusterProfile, "container_clusters/*/container_workload_profiles"),
    (Kind::ServiceBackend, "container_clusters/*/service_backends"),
    (Kind::Syslog, "settings/syslog/destinations"),
    (Kind::TrafficFilter, "settings/traffic_collector"),
    (Kind::Vulnerability, "vulnerabilities"),
    (Kind::Report, "vulnerability_reports"),
    (Kind::UserGroup, "security_principals"),
    (Kind::Network, "networks"),
];

impl Kind {
    /// The kind that the collection at `path`, below the organization, holds.
    pub fn of_collection(path: &str) -> Option<Self> {
        let fits = |pattern: &str| {
            pattern.split('/').count() == path.split('/').count()
                && pattern
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(want, have)| want == "*" || want == have)
        };
        COLLECTIONS.iter().find(|(_, pattern)| fits(pattern)).map(|(kind, _)| *kind)
    }

    /// The key of this kind in a change subset. Rules have none: their rule set stands for them.
    pub fn subset_key(self) -> Option<&'static str> {
        Some(match self {
            Self::IpList => "ip_lists",
            Self::Service => "services",
            Self::LabelGroup => "label_groups",
            Self::RuleSet => "rule_sets",
            Self::Boundary => "enforcement_boundaries",
            Self::VirtualService => "virtual_services",
            Self::FirewallSettings => "firewall_settings",
            _ => return None,
        })
    }

    pub fn is_rule(self) -> bool {
        matches!(self, Self::Rule | Self::DenyRule)
    }

    pub fn is_versioned(self) -> bool {
        self.is_rule() || self.subset_key().is_some()
    }

    pub fn is_nested(self) -> bool {
        self.is_rule() || matches!(self, Self::ClusterProfile | Self::ServiceBackend)
    }

    pub fn has_integer_id(self) -> bool {
        use Kind::*;
        self.is_rule()
            || matches!(self, Label | IpList | Service | RuleSet | Boundary | PairingProfile)
    }

    pub fn is_soft_deleted(self) -> bool {
        matches!(self, Self::Label | Self::LabelType | Self::Workload)
    }

    /// The keys that together must be unique, and the token of a duplicate.
    pub fn uniqueness(self) -> Option<(&'static [&'static str], &'static str)> {
        Some(match self {
            Self::Label => (&["key", "value"], "label_key_and_value_must_be_unique"),
            Self::LabelType => (&["key"], "label_dimension_key_must_be_unique"),
            Self::IpList => (&["name"], "ip_list_name_not_unique"),
            Self::RuleSet => (&["name"], "rule_set_name_in_use"),
            Self::LabelGroup | Self::VirtualService | Self::Boundary => {
                (&["name"], "name_must_be_unique")
            }
            _ => return None,
        })
    }

    /// The keys, besides `href`, that an object of this kind shows in its reference to a `target`.
    pub fn keys_shown_of(self, target: Self) -> &'static [&'static str] {
        match (self, target) {
            (Self::PairingProfile | Self::WorkloadSettings, _) => &[],
            (_, Self::Label) => &["key", "value"],
            (_, Self::LabelGroup | Self::IpList | Self::VirtualService) => &["name"],
            (_, Self::Workload) => &["name", "hostname", "deleted"],
            (_, Self::UserGroup) => &["name", "sid", "deleted"],
            _ => &[],
        }
    }

    /// What a new object holds where the request is silent.
    pub fn defaults(self) -> Value {
        match self {
            Self::IpList => json!({"description": null, "ip_ranges": [], "fqdns": []}),
            Self::Service => {
                json!({"description": null, "description_url": null, "process_name": null})
            }
            Self::LabelGroup => json!({"description": null, "labels": [], "sub_groups": []}),
            Self::RuleSet => json!({"description": null, "enabled": true, "ip_tables_rules": []}),
            Self::Rule => json!({
                "description": null, "sec_connect": false, "stateless": false, "machine_auth": false,
                "unscoped_consumers": false, "network_type": "brn", "consuming_security_principals": [],
            }),
            Self::DenyRule => {
                json!({"enabled": true, "override": false, "unscoped_consumers": false, "network_type": "brn"})
            }
            Self::Boundary => json!({"enabled": true}),
            Self::VirtualService => json!({
                "description": null, "apply_to": "host_only", "labels": [], "ip_overrides": [],
                "service_addresses": [], "pce_fqdn": null,
            }),
            Self::Label | Self::UserGroup => json!({"deleted": false}),
            Self::LabelType => {
                json!({"deleted": false, "usage": {"labels": false}})
            }
            Self::Workload => json!({
                "deleted": false, "name": null, "hostname": null, "description": null, "public_ip": null,
                "online": true, "managed": false, "interfaces": [], "labels": [], "ignored_interface_names": [],
                "enforcement_mode": "visibility_only", "visibility_level": "flow_summary",
                "blocked_connection_action": "drop", "containers_inherit_host_policy": false,
                "firewall_coexistence": null, "services": {"open_service_ports": []},
            }),
            Self::PairingProfile => json!({
                "description": "", "labels": [], "enforcement_mode": "visibility_only",
                "visibility_level": "flow_summary", "log_traffic": false, "allowed_uses_per_key": "unlimited",
                "key_lifespan": "unlimited", "agent_software_release": "Default (21.5.20)", "is_default": false,
                "total_use_count": 0, "last_pairing_at": null, "app_label_lock": true, "env_label_lock": true,
                "loc_label_lock": true, "role_label_lock": true, "enforcement_mode_lock": true,
                "log_traffic_lock": true, "visibility_level_lock": true, "status_lock": true,
            }),
            Self::Binding => json!({"port_overrides": []}),
            Self::Cluster => {
                json!({"description": "", "online": false, "nodes": [], "errors": [], "pce_fqdn": null})
            }
            Self::ClusterProfile => json!({
                "namespace": null, "description": "", "managed": false, "linked": false, "labels": [],
                "assign_labels": [], "enforcement_mode": "idle", "visibility_level": "flow_summary",
            }),
            Self::Vulnerability => json!({"cve_ids": []}),
            Self::Report => {
                json!({"authoritative": false, "scanned_ips": [], "num_vulnerabilities": 0})
            }
            _ => json!({}),
        }
    }
}
