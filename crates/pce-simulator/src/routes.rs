//! From a method and a path to the code that answers.

use serde_json::{Value, json};

use crate::{
    kind::Kind,
    message::{Call, Outcome, Reply, items, merge, text},
    objects::validate,
    profile::{Feature, Profile},
    shape::object,
    store::{Store, Version, draft_href, up, uuid},
};

impl Store {
    pub fn route(&mut self, call: &Call) -> Outcome {
        let (major, minor) = self.profile.release();
        let version = format!("{major}.{minor}.10");
        match (call.method.as_str(), call.path.as_str()) {
            ("GET", "/product_version") => {
                let body = json!({"version": version, "build": 1, "long_display": format!("{version}-1"), "short_display": version});
                return Ok(Reply::new(200, body));
            }
            ("GET", "/health") => return Ok(Reply::new(200, json!([{"status": "normal"}]))),
            _ => {}
        }
        let href = draft_href(&call.path);
        let version = if href == call.path { Version::Draft } else { Version::Active };
        let path = href.strip_prefix(&format!("{}/", self.org)).ok_or(Reply::empty(403))?;
        if version == Version::Active && call.method != "GET" {
            return Err(Reply::error(
                405,
                "method_not_allowed_error",
                "The active policy cannot be written",
            ));
        }
        self.check_offered(path)?;
        let ok = |body: Value| Ok(Reply::new(200, body));
        match (call.method.as_str(), path.split('/').collect::<Vec<_>>().as_slice()) {
            ("GET", ["jobs", id]) => self.job(id),
            ("GET", ["datafiles", id]) => self.datafile(id),
            (_, ["traffic_flows", "async_queries", rest @ ..]) => self.on_traffic_query(rest, call),
            ("GET", ["sec_policy"]) => ok(self.policy_versions.iter().rev().cloned().collect()),
            ("POST", ["sec_policy"]) => self.provision(call),
            ("GET", ["sec_policy", "pending"]) => Ok(self.pending()),
            ("DELETE", ["sec_policy", "pending"]) => self.revert(&json!({})),
            ("PUT", ["sec_policy", "delete"]) => self.revert(&call.body),
            ("POST", ["sec_policy", "draft", "dependencies"]) => self.dependencies(&call.body),
            ("GET", ["sec_policy", "draft", "allow"]) => {
                ok(self.policy_check(version, call)?["sec_rules"].take())
            }
            ("GET", ["sec_policy", "draft", "policy_check"]) => {
                ok(self.policy_check(version, call)?)
            }
            ("GET", ["sec_policy", "draft", "label_groups", _, "member_of"]) => {
                let groups = self.groups_holding(self.find(up(&href))?.href());
                ok(groups
                    .iter()
                    .map(|group| json!({"href": group.href(), "name": group.body["name"]}))
                    .collect())
            }
            ("PUT", ["workloads", "bulk_create"]) => {
                self.create_each(Kind::Workload, up(&href), call, 200)
            }
            ("PUT", ["workloads", "bulk_update"]) => self.update_workloads(call),
            ("PUT", ["workloads", "bulk_delete"]) => self.delete_workloads(call),
            ("GET", ["workloads", _, "interfaces"]) => {
                let mut interfaces = items(&self.find(up(&href))?.body["interfaces"]).to_vec();
                for interface in &mut interfaces {
                    merge(
                        interface,
                        &json!({"href": format!("{href}/{}", text(&interface["name"]))}),
                    );
                }
                ok(interfaces.into())
            }
            ("PUT", ["vens", "unpair"]) => self.unpair(&call.body),
            ("POST", ["pairing_profiles", _, "pairing_key"]) => {
                validate(&object([]), &call.body)?;
                let code = uuid().replace('-', "");
                self.keys_of(up(&href))?.push(code.clone());
                Ok(Reply::new(201, json!({"activation_code": code})))
            }
            ("DELETE", ["pairing_profiles", _, "pairing_keys"]) => {
                self.keys_of(up(&href))?.clear();
                Ok(Reply::empty(204))
            }
            ("POST", ["service_bindings"]) => self.create_each(Kind::Binding, &href, call, 201),
            ("POST", ["vulnerabilities"]) => self.store_vulnerabilities(&href, call),
            ("PUT", ["vulnerability_reports", _]) => {
                self.upsert(Kind::Report, &href, &call.body, call.user)
            }
            _ => match Kind::of_collection(path) {
                Some(kind) => self.on_collection(kind, &href, version, call),
                None => self.on_object(&href, version, call),
            },
        }
    }

    fn check_offered(&self, path: &str) -> Outcome<()> {
        if self.profile == Profile::Saas
            && (path == "settings/events" || path.starts_with("settings/syslog"))
        {
            let message = "Configuring PCE syslog service is not allowed on SAAS cluster";
            return Err(Reply::refusal("method_not_allowed_on_saas_cluster", message));
        }
        let lacks = |segment, feature| {
            path.split('/').any(|part| part == segment) && !self.profile.has(feature)
        };
        let absent = lacks("label_dimensions", Feature::LabelTypes)
            || lacks("deny_rules", Feature::DenyRules)
            || lacks("policy_check", Feature::DenyRules);
        if absent { Err(Reply::empty(404)) } else { Ok(()) }
    }

    fn on_collection(&mut self, kind: Kind, href: &str, version: Version, call: &Call) -> Outcome {
        if kind.is_nested() && !self.version(version).contains_key(up(href)) {
            return Err(Reply::empty(404));
        }
        match (call.method.as_str(), kind) {
            ("GET", _) => self.list(kind, href, version, call),
            (_, Kind::Ven | Kind::ServiceBackend | Kind::Report | Kind::Network) => {
                Err(Reply::empty(405))
            }
            ("POST", _) => Ok(Reply::new(201, self.create(kind, href, &call.body, call.user)?)),
            _ => Err(Reply::empty(405)),
        }
    }

    fn on_object(&mut self, href: &str, version: Version, call: &Call) -> Outcome {
        match call.method.as_str() {
            "GET" => {
                let object = self.version(version).get(href).ok_or(Reply::empty(404))?;
                Ok(Reply::new(200, self.render(object, version)))
            }
            "PUT" => self.update(href, &call.body, call.user),
            "DELETE" => self.delete(href, call.user),
            _ => Err(Reply::empty(405)),
        }
    }

    fn keys_of(&mut self, profile: &str) -> Outcome<&mut Vec<String>> {
        self.find(profile)?;
        Ok(self.pairing_keys.entry(profile.to_owned()).or_default())
    }
}
