//! Each type through the shared lifecycle, on the oldest and the newest PCE that has it.
//!
//! With `PALISADE_TEST_PCE=real`, these run against the PCE that the `ILLUMIO_*` variables name.

use palisade_illumio::Client;
use palisade_pce_simulator::Profile::{self, Saas, V21_5, V22_5, V25_2};
use palisade_testkit::{Lifecycle, Project, Provider};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource};

struct Case {
    /// The type and the name of the example's last resource.
    address: &'static str,
    profiles: [Profile; 2],
    created: Value,
    /// The import id by name, where the type has names.
    name: Option<&'static str>,
    /// Text of the example, and what replaces it.
    edit: (&'static str, &'static str),
    updated: Value,
    /// The body of a PUT behind Terraform's back. Null for a type that cannot change in place.
    drift: Value,
}

/// Sends a request around the provider; `None` is 404.
type Request<'a> = &'a dyn Fn(&str, &str, Value) -> Option<Value>;

impl Case {
    fn run(self) {
        if std::env::var("PALISADE_TEST_PCE").as_deref() == Ok("real") {
            return self.run_on_real_pce();
        }
        for profile in self.profiles {
            let lab = Lab::on(profile);
            self.steps(
                &lab.project,
                profile == self.profiles[1],
                &|method, href, body| match method {
                    "GET" => lab.find(href),
                    _ => Some(lab.colleague(method, href, body).into()),
                },
            );
        }
    }

    fn run_on_real_pce(&self) {
        let pce = Client::from_environment().unwrap();
        let mut project = Project::new(Provider::ILLUMIO);
        std::env::vars()
            .filter(|(name, _)| name.starts_with("ILLUMIO_"))
            .for_each(|(name, value)| project.set_env(&name, &value));
        self.steps(&project, true, &|method, href, body| match method {
            "GET" => pce.fetch(href).unwrap().filter(|object| object["deleted"] != true),
            "PUT" => Some(pce.put(href, &body).unwrap()),
            _ => Some(pce.delete(href).map(Value::from).unwrap()),
        });
        // A binding has made its virtual service active, whose deletion is still a draft.
        if project.dir().join("hrefs.csv").exists() {
            project.palisade(&["provision"]).expect_success();
        }
    }

    fn steps(&self, project: &Project, is_newest: bool, request: Request) {
        let id = |state: &Value| state["id"].as_str().unwrap().to_owned();
        let hcl = resource(self.address.split_once('.').unwrap().0);
        let edited = edit(&hcl, self.edit.0, self.edit.1);
        let address = format!("illumio-core_{}", self.address);
        let steps =
            Lifecycle::new(project, &address, |state| request("GET", &id(state), Value::Null))
                .create(&hcl, &self.created);
        let steps = match self.name.filter(|_| is_newest) {
            Some(name) => steps.import(name),
            None => steps.import_by_id(),
        };
        let steps = match &self.drift {
            Value::Null => steps.replace(&edited, &self.updated),
            drift => steps
                .update(&edited, &self.updated)
                .outside_change(|state| request("PUT", &id(state), drift.clone())),
        };
        steps.outside_delete(|state| request("DELETE", &id(state), Value::Null)).destroy();
    }
}

#[test]
fn label() {
    Case {
        address: "label.web",
        profiles: [V21_5, Saas],
        created: json!({"key": "role", "value": "web"}),
        name: Some("role:web"),
        edit: ("value = \"web\"", "value = \"wéb & ${\"$\"}{co}?\""),
        updated: json!({"value": "wéb & ${co}?"}),
        drift: json!({"value": "other"}),
    }
    .run();
}

#[test]
fn label_type() {
    Case {
        address: "label_type.unit",
        profiles: [V22_5, Saas],
        created: json!({"key": "bu", "display_info": {"initial": "BU", "sort_ordinal": 5000}}),
        name: Some("bu"),
        edit: ("sort_ordinal = 5000", "icon = \"group\""),
        updated: json!({"display_info": {"icon": "group", "sort_ordinal": null}}),
        drift: json!({"display_name": "other"}),
    }
    .run();
}

#[test]
fn label_group() {
    Case {
        address: "label_group.frontend",
        profiles: [V21_5, Saas],
        created: json!({"key": "role", "labels": [{"value": "web"}]}),
        name: Some("frontend"),
        edit: ("labels {\nhref = illumio-core_label.web.href\n}", ""),
        updated: json!({"labels": []}),
        drift: json!({"description": "other"}),
    }
    .run();
}

#[test]
fn ip_list() {
    Case {
        address: "ip_list.office",
        profiles: [V21_5, Saas],
        created: json!({"name": "office", "fqdns": [{"fqdn": "vpn.example.com"}]}),
        name: Some("office"),
        edit: (
            "fqdns {\nfqdn = \"vpn.example.com\"",
            "ip_ranges {\nfrom_ip = \"10.1.0.7/16\"\n}\nip_ranges {\nfrom_ip = \"2001:DB8::1/128\"",
        ),
        updated: json!({"fqdns": []}),
        drift: json!({"ip_ranges": [{"from_ip": "0.0.0.0/0"}]}),
    }
    .run();
}

#[test]
fn service() {
    Case {
        address: "service.postgres",
        profiles: [V21_5, Saas],
        created: json!({"service_ports": [{"proto": 6, "port": 5432}]}),
        name: Some("PostgreSQL"),
        edit: ("port = 5432", "port = 0\nto_port = 1023"),
        updated: json!({"service_ports": [{"port": 0, "to_port": 1023}]}),
        drift: json!({"service_ports": [{"proto": -1}]}),
    }
    .run();
}

#[test]
fn rule_set() {
    Case {
        address: "rule_set.shop",
        profiles: [V21_5, Saas],
        created: json!({"scopes": [[{"label_group": null}, {"label_group": null}]], "ip_tables_rules": [{"ip_version": "4"}]}),
        name: Some("shop"),
        edit: ("\nlabel {\nhref = illumio-core_label.prod.href\n}", ""),
        updated: json!({"scopes": [[{"label": {"value": "shop"}}]]}),
        drift: json!({"scopes": [[]]}),
    }
    .run();
}

#[test]
fn security_rule() {
    Case {
        address: "security_rule.web_to_db",
        profiles: [V21_5, Saas],
        created: json!({"consumers": [{"label": {"value": "web"}}], "providers": [{"label": {"value": "db"}}]}),
        name: None,
        edit: ("enabled = true", "enabled = false\nstateless = true"),
        updated: json!({"enabled": false, "stateless": true}),
        drift: json!({"consumers": [{"actors": "ams"}], "unscoped_consumers": true}),
    }
    .run();
}

#[test]
fn deny_rule() {
    Case {
        address: "deny_rule.telnet",
        profiles: [V25_2, Saas],
        created: json!({"override": true, "ingress_services": [{"proto": 6, "port": 23}]}),
        name: None,
        edit: ("override = true", ""),
        updated: json!({"override": false}),
        drift: json!({"enabled": false}),
    }
    .run();
}

#[test]
fn enforcement_boundary() {
    Case {
        address: "enforcement_boundary.rdp",
        profiles: [V21_5, Saas],
        created: json!({"providers": [{"label": {"value": "prod"}}], "enabled": true}),
        name: Some("No RDP to production"),
        edit: ("port = 3389", "port = 3389\nto_port = 3390"),
        updated: json!({"ingress_services": [{"to_port": 3390}]}),
        drift: json!({"enabled": false}),
    }
    .run();
}

#[test]
fn virtual_service() {
    Case {
        address: "virtual_service.orders",
        profiles: [V21_5, Saas],
        created: json!({"service_ports": [{"port": 5432}], "service_addresses": [{"fqdn": "orders.example.com"}]}),
        name: Some("orders"),
        edit: ("fqdn = \"orders.example.com\"", "ip = \"10.0.0.9\"\nport = 443"),
        updated: json!({"service_addresses": [{"ip": "10.0.0.9", "port": 443}]}),
        drift: json!({"ip_overrides": ["10.0.0.0/8"]}),
    }
    .run();
}

#[test]
fn service_binding() {
    Case {
        address: "service_binding.orders",
        profiles: [V21_5, Saas],
        created: json!({"workload": {"name": "db-1"}, "port_overrides": [{"proto": 6, "port": 5432, "new_port": 6432}]}),
        name: None,
        edit: ("new_port = 6432", "new_port = 7432"),
        updated: json!({"port_overrides": [{"new_port": 7432}]}),
        drift: Value::Null,
    }
    .run();
}

#[test]
fn unmanaged_workload() {
    Case {
        address: "unmanaged_workload.db",
        profiles: [V21_5, Saas],
        created: json!({"interfaces": [{"address": "10.2.0.5", "cidr_block": 24}], "labels": [{"value": "db"}]}),
        name: Some("db-1"),
        edit: ("description = \"The orders database\"", "online = false"),
        updated: json!({"online": false}),
        drift: json!({"labels": [], "interfaces": []}),
    }
    .run();
}

#[test]
fn pairing_profile() {
    Case {
        address: "pairing_profile.web",
        profiles: [V21_5, Saas],
        created: json!({"key_lifespan": 3600, "allowed_uses_per_key": 1, "role_label_lock": true}),
        name: Some("web servers"),
        edit: ("key_lifespan = 3600", "role_label_lock = false"),
        updated: json!({"key_lifespan": "unlimited", "role_label_lock": false}),
        drift: json!({"key_lifespan": 60}),
    }
    .run();
}

#[test]
fn container_cluster() {
    Case {
        address: "container_cluster.main",
        profiles: [V21_5, Saas],
        created: json!({"name": "main"}),
        name: Some("main"),
        edit: ("Production", "Staging"),
        updated: json!({"description": "Staging Kubernetes"}),
        drift: json!({"name": "other"}),
    }
    .run();
}

#[test]
fn container_cluster_workload_profile() {
    Case {
        address: "container_cluster_workload_profile.shop",
        profiles: [V21_5, Saas],
        created: json!({"managed": true, "labels": [{"key": "app", "assignment": {"value": "shop"}}]}),
        name: None,
        edit: ("assignment {", "restriction {"),
        updated: json!({"labels": [{"restriction": [{"value": "shop"}]}], "assign_labels": []}),
        drift: json!({"managed": false}),
    }
    .run();
}

#[test]
fn syslog_destination() {
    Case {
        address: "syslog_destination.siem",
        profiles: [V21_5, V25_2],
        created: json!({"remote_syslog": {"port": 6514}, "node_status_logger": {"node_status_included": false}}),
        name: Some("SIEM"),
        edit: ("tls_verify_cert = true", "tls_verify_cert = false"),
        updated: json!({"remote_syslog": {"tls_verify_cert": false}}),
        drift: json!({"node_status_logger": {"node_status_included": true}}),
    }
    .run();
}

#[test]
fn traffic_collector_settings() {
    Case {
        address: "traffic_collector_settings.netbios",
        profiles: [V21_5, Saas],
        created: json!({"action": "drop", "target": {"proto": 17, "dst_port": 137, "dst_ip": "0.0.0.0/0"}}),
        name: None,
        edit: ("dst_port = 137", ""),
        updated: json!({"target": {"dst_port": -1}}),
        drift: json!({"transmission": "multicast"}),
    }
    .run();
}
