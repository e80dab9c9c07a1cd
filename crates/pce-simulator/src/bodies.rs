//! What each request body may hold, by release.

use crate::{
    kind::Kind,
    profile::{Feature, Profile},
    shape::{Shape, Shape::*, object},
};

const PORT: Shape = Integer(0, 65_535);
const MODE: Shape = Word(&["idle", "visibility_only", "full", "selective"]);
const SEVERITY: Shape = Word(&["error", "warning", "informational"]);
const NETWORK_TYPE: Shape = Word(&["brn", "non_brn", "all"]);
const EXTERNAL: &[&str] = &["external_data_set", "external_data_reference"];

/// The body that creates an object; for a singleton, the body that changes it.
pub(crate) fn post(kind: Kind, profile: Profile) -> Shape {
    let named = || object([("name*", Name), ("description", Text)]).with(EXTERNAL, Name.nullable());
    match kind {
        Kind::IpList => {
            let range = object([
                ("from_ip*", Text),
                ("to_ip", Text),
                ("exclusion", Bool),
                ("description", Text),
            ]);
            let fqdn = object([("fqdn*", Name), ("description", Text)]);
            named().with(&["ip_ranges"], range.list()).with(&["fqdns"], fqdn.list())
        }
        Kind::Service => service(named()),
        Kind::LabelGroup => {
            named().with(&["key*"], Name).with(&["labels", "sub_groups"], href().list())
        }
        Kind::RuleSet => named()
            .with(&["enabled"], Bool)
            .with(&["scopes*"], scopes(profile))
            .with(&["rules"], post(Kind::Rule, profile).list())
            .with(&["ip_tables_rules"], ip_tables_rule().list()),
        Kind::Rule => rule(profile),
        Kind::DenyRule => object([("description", Text), ("network_type", NETWORK_TYPE)])
            .with(&["enabled", "override", "unscoped_consumers"], Bool)
            .with(&["providers*", "consumers*"], actor().with(&["exclusion"], Bool).filled_list())
            .with(&["ingress_services*"], rule_service().filled_list())
            .with(&["egress_services"], href().list()),
        Kind::Boundary => object([
            ("name*", Name),
            ("enabled", Bool),
            ("ingress_services*", rule_service().list()),
        ])
        .with(&["providers*", "consumers*"], actor().filled_list())
        .with_if(profile.has(Feature::BoundaryNetworks), "network_type", NETWORK_TYPE),
        Kind::VirtualService => virtual_service(named()),
        Kind::FirewallSettings => firewall_settings(profile),
        Kind::Label => object([("key*", Name), ("value*", Name)]).with(EXTERNAL, Name.nullable()),
        Kind::LabelType => {
            let display = object([("sort_ordinal", Integer(0, i64::MAX).or(Text))]).with(
                &["initial", "icon", "background_color", "foreground_color", "display_name_plural"],
                Text,
            );
            object([("key*", Name), ("display_name*", Name), ("display_info", display)])
                .with(EXTERNAL, Name.nullable())
        }
        Kind::Workload => unmanaged_workload(),
        Kind::Ven => {
            object([("status", Word(&["active", "suspended"])), ("target_pce_fqdn", Text)])
                .with(&["name", "description"], Text.nullable())
        }
        Kind::PairingProfile => pairing_profile(named().partial()),
        Kind::Binding => {
            let ports = object([("new_port*", PORT), ("proto", tcp_or_udp())])
                .with(&["port", "new_to_port"], PORT);
            object([("virtual_service*", href()), ("port_overrides", ports.list())])
                .with(&["workload", "container_workload"], href())
                .with(EXTERNAL, Name.nullable())
        }
        Kind::Cluster => object([("name", Text), ("description", Text)]),
        Kind::ClusterProfile => {
            let assigned = object([("key*", Name), ("assignment*", href())]);
            let restricted = object([("key*", Name), ("restriction*", href().list())]);
            object([
                ("name*", Name.nullable()),
                ("description", Text),
                ("managed", Bool),
                ("enforcement_mode", MODE),
            ])
            .with(&["assign_labels"], href().list())
            .with(&["labels"], assigned.or(restricted).list())
        }
        Kind::ServiceBackend | Kind::Network => Null,
        Kind::UserGroup => object([("sid*", Name), ("name*", Name), ("description", Text)]),
        Kind::EventSettings => object([
            ("audit_event_retention_seconds", Integer(86_400, 17_280_000)),
            ("audit_event_min_severity", SEVERITY),
            ("format", Word(&["JSON", "CEF", "LEEF"])),
        ]),
        Kind::WorkloadSettings => {
            let timeout =
                object([("scope*", href().list()), ("value*", Integer(-1, i32::MAX.into()))])
                    .with_if(
                        profile.has(Feature::VenType),
                        "ven_type",
                        Word(&["server", "endpoint", ""]),
                    );
            object([]).with(
                &["workload_disconnected_timeout_seconds", "workload_goodbye_timeout_seconds"],
                timeout.list(),
            )
        }
        Kind::Syslog => syslog(),
        Kind::TrafficFilter => object([
            ("transmission*", Word(&["broadcast", "multicast", "unicast"])),
            ("action*", Word(&["drop", "aggregate"])),
            (
                "target",
                object([
                    ("proto*", Integer(0, 255)),
                    ("dst_port", Integer(-1, 65_535)),
                    ("dst_ip", Text),
                ]),
            ),
        ]),
        Kind::Vulnerability => {
            object([("reference_id*", Name), ("name*", Name), ("score*", Integer(0, 100))])
                .with(&["cve_ids"], Text.list())
                .with(&["description"], Text)
        }
        Kind::Report => report(),
    }
}

/// The body that changes an object.
pub(crate) fn put(kind: Kind, profile: Profile) -> Shape {
    let shape = post(kind, profile).without(&["key", "action", "reference_id"]);
    if matches!(kind, Kind::Vulnerability | Kind::Report) { shape } else { shape.partial() }
}

/// The body that changes a workload with a VEN, which reports the rest itself.
pub(crate) fn managed_workload() -> Shape {
    object([
        ("description", Text.nullable()),
        ("labels", href().list()),
        ("enforcement_mode", MODE),
    ])
    .with(&["name", "service_provider", "data_center", "data_center_zone"], Text)
    .with(
        &["service_principal_name", "agent_to_pce_certificate_authentication_id"],
        Name.nullable(),
    )
    .with(&["ignored_interface_names"], Text.list())
    .with(EXTERNAL, Name.nullable())
}

pub(crate) fn change_subset() -> Shape {
    object([])
        .with(
            &["ip_lists", "services", "label_groups", "rule_sets", "enforcement_boundaries"],
            href().list(),
        )
        .with(
            &[
                "virtual_services",
                "virtual_servers",
                "firewall_settings",
                "secure_connect_gateways",
            ],
            href().list(),
        )
}

pub(crate) fn href() -> Shape {
    object([("href*", Text)])
}

fn unmanaged_workload() -> Shape {
    let interface =
        object([("name*", Name), ("address*", Address), ("default_gateway_address", Address)])
            .with(&["link_state"], Word(&["up", "down", "unknown"]))
            .with(&["cidr_block"], Integer(0, 128))
            .with(&["friendly_name"], Text);
    managed_workload()
        .with(&["description", "hostname", "distinguished_name", "os_id", "os_detail"], Text)
        .with(&["public_ip"], Address.nullable())
        .with(&["online"], Bool)
        .with(&["interfaces"], interface.list())
}

fn tcp_or_udp() -> Shape {
    Integer(6, 6).or(Integer(17, 17))
}

fn ports() -> Shape {
    object([("proto*", tcp_or_udp()), ("port", PORT), ("to_port", PORT)])
}

fn rule_service() -> Shape {
    href().or(ports())
}

fn actor() -> Shape {
    object([("actors", Word(&["ams"]))])
        .with(&["label", "label_group", "ip_list", "workload"], href())
}

fn scopes(profile: Profile) -> Shape {
    let member = object([("label", href()), ("label_group", href())]);
    member.with_if(profile.has(Feature::Exclusion), "exclusion", Bool).list().list()
}

fn rule(profile: Profile) -> Shape {
    let actor = actor().with(&["virtual_service"], href()).with_if(
        profile.has(Feature::Exclusion),
        "exclusion",
        Bool,
    );
    let resolve = object([]).with(
        &["providers*", "consumers*"],
        Word(&["workloads", "virtual_services"]).filled_list(),
    );
    object([
        ("enabled*", Bool),
        ("description", Text),
        ("network_type", NETWORK_TYPE),
        ("resolve_labels_as*", resolve),
    ])
    .with(&["providers*"], actor.clone().with(&["virtual_server"], href()).filled_list())
    .with(&["consumers*"], actor.with(&["actors"], Word(&["ams", "container_host"])).filled_list())
    .with(&["ingress_services*"], rule_service().list())
    .with(&["sec_connect", "stateless", "machine_auth", "unscoped_consumers"], Bool)
    .with(&["consuming_security_principals"], href().list())
    .with(EXTERNAL, Name.nullable())
    .with_if(
        profile.has(Feature::WorkloadSubnets),
        "use_workload_subnets",
        Word(&["providers", "consumers"]).list(),
    )
}

fn ip_tables_rule() -> Shape {
    let statement =
        object([("table_name*", Word(&["nat", "mangle", "filter"])), ("parameters*", Text)]).with(
            &["chain_name*"],
            Word(&["PREROUTING", "INPUT", "OUTPUT", "FORWARD", "POSTROUTING"]),
        );
    object([("enabled*", Bool), ("description", Text), ("ip_version*", Word(&["4", "6"]))])
        .with(&["statements*"], statement.filled_list())
        .with(&["actors*"], actor().without(&["ip_list"]).filled_list())
}

fn service(named: Shape) -> Shape {
    let port = object([
        ("proto*", Integer(-1, 255)),
        ("icmp_type", Integer(0, 255)),
        ("icmp_code", Integer(0, 15)),
    ])
    .with(&["port", "to_port"], Integer(-1, 65_535));
    let program = ["service_name", "process_name"];
    named
        .with(&["process_name"], Text)
        .with(&["service_ports"], port.clone().filled_list())
        .with(&["windows_services"], port.partial().with(&program, Name).filled_list())
        .with(&["windows_egress_services"], object([]).with(&program, Name).list())
}

fn virtual_service(named: Shape) -> Shape {
    let by_network = object([("ip*", Text), ("network*", href()), ("port", PORT)]);
    let by_port = object([("ip*", Text), ("port*", PORT)]);
    let by_name = object([("fqdn*", Name), ("description", Text), ("port", PORT)]);
    named
        .with(&["apply_to"], Word(&["host_only", "internal_bridge_network"]))
        .with(&["service"], href())
        .with(&["service_ports"], ports().with(&["port"], Integer(-1, 65_535)).filled_list())
        .with(&["labels"], href().list())
        .with(&["ip_overrides"], Text.list())
        .with(&["service_addresses"], Either(vec![by_network, by_port, by_name]).list())
}

fn firewall_settings(profile: Profile) -> Shape {
    let coexistence = object([("scope*", href().list()), ("illumio_primary*", Bool)])
        .with(&["workload_mode"], Word(&["enforced", "illuminated"]));
    object([("ike_authentication_type", Word(&["psk", "certificate"]))])
        .with(&["firewall_coexistence"], coexistence.list().nullable())
        .with(&["static_policy_scopes", "containers_inherit_host_policy_scopes"], scopes(profile))
        .with(
            &["blocked_connection_reject_scopes", "loopback_interfaces_in_policy_scopes"],
            scopes(profile),
        )
}

fn pairing_profile(named: Shape) -> Shape {
    let visibility = Word(&[
        "flow_full_detail",
        "flow_summary",
        "flow_drops",
        "flow_off",
        "enhanced_data_collection",
    ]);
    named
        .with(
            &[
                "enabled*",
                "log_traffic",
                "log_traffic_lock",
                "enforcement_mode_lock",
                "visibility_level_lock",
            ],
            Bool,
        )
        .with(&["app_label_lock", "env_label_lock", "loc_label_lock", "role_label_lock"], Bool)
        .with(
            &["allowed_uses_per_key", "key_lifespan"],
            Integer(1, i32::MAX.into()).or(Word(&["unlimited"])),
        )
        .with(&["labels"], href().list())
        .with(&["enforcement_mode"], MODE)
        .with(&["visibility_level"], visibility)
        .with(&["agent_software_release"], Text.nullable())
}

fn syslog() -> Shape {
    let audit = object([("min_severity*", SEVERITY)])
        .with(&["configuration_event_included*", "system_event_included*"], Bool);
    let traffic = object([
        ("traffic_flow_allowed_event_included*", Bool),
        ("traffic_flow_potentially_blocked_event_included*", Bool),
        ("traffic_flow_blocked_event_included*", Bool),
    ]);
    let remote = object([
        ("address*", Name),
        ("port*", PORT),
        ("protocol*", tcp_or_udp()),
        ("tls_ca_bundle", Text),
    ])
    .with(&["tls_enabled*", "tls_verify_cert*"], Bool);
    object([
        ("pce_scope*", Text.list()),
        ("type*", Word(&["local_syslog", "remote_syslog"])),
        ("description*", Text),
        ("audit_event_logger*", audit),
        ("traffic_event_logger*", traffic),
        ("node_status_logger*", object([("node_status_included*", Bool)])),
        ("remote_syslog", remote),
    ])
}

fn report() -> Shape {
    // Illumio's own provider sends both numbers as text.
    let finding = object([("ip_address*", Address)])
        .with(&["port"], PORT.or(Text))
        .with(&["proto"], Integer(-1, 255).or(Text))
        .with(&["workload*", "vulnerability*"], href())
        .with(&["external_data_reference"], Text)
        .with(&["state"], Word(&["active", "fixed"]));
    object([
        ("name*", Name),
        ("report_type*", Name),
        ("authoritative", Bool),
        ("exported_at", Text),
    ])
    .with(&["scanned_ips"], Address.list())
    .with(&["detected_vulnerabilities"], finding.list())
}
