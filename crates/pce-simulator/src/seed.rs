//! What a PCE holds before anyone writes to it, and what only pairing creates.

use serde_json::{Value, json};

use crate::{
    admission::{CLASSIC_KEYS, CORPORATE_NETWORK},
    kind::Kind,
    message::{User, merge},
    profile::Feature,
    store::Store,
};

impl Store {
    pub fn seed(&mut self) {
        let any = json!([{"from_ip": "0.0.0.0/0", "exclusion": false}, {"from_ip": "::/0", "exclusion": false}]);
        self.add(
            Kind::IpList,
            "sec_policy/draft/ip_lists",
            &json!({"name": "Any (0.0.0.0/0 and ::/0)", "ip_ranges": any}),
        );
        self.add(
            Kind::Service,
            "sec_policy/draft/services",
            &json!({"name": "All Services", "service_ports": [{"proto": -1}]}),
        );
        for (key, name) in
            CLASSIC_KEYS.into_iter().zip(["Role", "Application", "Environment", "Location"])
        {
            self.add(
                Kind::LabelType,
                "label_dimensions",
                &json!({"key": key, "display_name": name}),
            );
        }
        let network = format!("{}/networks/{CORPORATE_NETWORK}", self.org);
        self.insert(Kind::Network, &network, &json!({"name": "Corporate"}), User::Colleague);
        let quarantine =
            self.add(Kind::Label, "labels", &json!({"key": "env", "value": "Quarantine"}));
        let firewall = json!({
            "ike_authentication_type": "psk", "firewall_coexistence": null,
            "static_policy_scopes": [[{"label": {"href": quarantine}}]], "containers_inherit_host_policy_scopes": [],
            "blocked_connection_reject_scopes": [], "loopback_interfaces_in_policy_scopes": [],
        });
        let events = json!({"audit_event_retention_seconds": 7_776_000, "audit_event_min_severity": "informational", "format": "JSON"});
        let timeouts = |server: i64| match self.profile.has(Feature::VenType) {
            true => {
                json!([{"scope": [], "value": server, "ven_type": "server"}, {"scope": [], "value": 86_400, "ven_type": "endpoint"}])
            }
            false => json!([{"scope": [], "value": server}]),
        };
        let workloads = json!({"workload_disconnected_timeout_seconds": timeouts(3600), "workload_goodbye_timeout_seconds": timeouts(900)});
        for (kind, path, body) in [
            (Kind::FirewallSettings, "sec_policy/draft/firewall_settings", firewall),
            (Kind::EventSettings, "settings/events", events),
            (Kind::WorkloadSettings, "settings/workloads", workloads),
        ] {
            self.insert(kind, &format!("{}/{path}", self.org), &body, User::Colleague);
        }
        let everything = self.pending_objects().map(|object| object.href().to_owned()).collect();
        self.commit(&everything, &"Initial policy".into(), User::Colleague);
    }

    /// Returns the hrefs of the new workload and its VEN.
    pub fn pair(&mut self, hostname: &str, fields: &Value) -> (String, String) {
        let host = json!({
            "hostname": hostname, "os_id": "ubuntu-x86_64-jammy", "os_detail": "5.15.0",
            "interfaces": [{"name": "eth0", "address": "192.0.2.10", "cidr_block": 24, "link_state": "up", "loopback": false}],
        });
        let workload = self.add(Kind::Workload, "workloads", &host);
        let ven = self.add(Kind::Ven, "vens", &host);
        let mut managed = json!({"managed": true, "ven": {"href": ven}});
        merge(&mut managed, fields);
        self.patch(&workload, &managed);
        let agent = json!({
            "name": null, "status": "active", "version": "21.5.20", "activation_type": "pairing_key", "os_platform": "linux",
            "unpair_allowed": true, "workloads": [{"href": workload}], "labels": [], "conditions": [],
            "secure_connect": {"matching_issuer_name": ""}, "container_cluster": null,
        });
        self.patch(&ven, &agent);
        (workload, ven)
    }

    /// Stores an object unchecked in the collection at `path`, below the organization.
    pub fn add(&mut self, kind: Kind, path: &str, fields: &Value) -> String {
        let id = self.new_id(kind);
        let href = format!("{}/{path}/{id}", self.org);
        self.insert(kind, &href, fields, User::Colleague);
        href
    }
}
