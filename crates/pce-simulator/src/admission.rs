//! The checks of a write that go beyond its shape, and the rewriting that the PCE does.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::{
    kind::Kind,
    message::{Outcome, Reply, items, merge, text},
    profile::Feature,
    store::{Store, below, draft_href, references, rewrite_hrefs, up},
};

pub(crate) const CLASSIC_KEYS: [&str; 4] = ["role", "app", "env", "loc"];
pub(crate) const CORPORATE_NETWORK: &str = "5b0c6f7e-1d2a-4c3b-9e4f-0a1b2c3d4e5f";

fn require(condition: bool, token: &str, message: &str) -> Outcome<()> {
    if condition { Ok(()) } else { Err(Reply::refusal(token, message)) }
}

impl Store {
    /// What the object at `href` holds once `body` is written over `old`.
    pub fn admit(&self, kind: Kind, href: &str, old: &Value, body: &Value) -> Outcome<Value> {
        self.check_references(kind, body)?;
        let mut body = body.clone();
        rewrite_hrefs(&mut body, &draft_href);
        let mut new = old.clone();
        merge(&mut new, &body);
        self.check_unique(kind, href, &new)?;
        match kind {
            Kind::Label => self.check_label(&new)?,
            Kind::LabelGroup => self.check_group(&new)?,
            Kind::IpList => new["ip_ranges"] = normal_ranges(&new["ip_ranges"])?,
            Kind::Service => keep_one_of(&mut new, &body, ["service_ports", "windows_services"])?,
            Kind::RuleSet => self.admit_rule_set(href, &mut new)?,
            Kind::Rule | Kind::DenyRule | Kind::Boundary => self.admit_rule(kind, &mut new)?,
            Kind::VirtualService => {
                keep_one_of(&mut new, &body, ["service", "service_ports"])?;
                require(
                    !new["service"].is_null() || !new["service_ports"].is_null(),
                    "input_validation_error",
                    "No service",
                )?;
            }
            Kind::Workload => self.admit_workload(&mut new)?,
            Kind::Binding => {
                let one = new["workload"].is_null() != new["container_workload"].is_null();
                require(one, "input_validation_error", "Give a workload or a container workload")?;
            }
            Kind::ClusterProfile => self.admit_cluster_profile(&mut new, &body)?,
            Kind::WorkloadSettings => self.merge_timeouts(&mut new, old, &body),
            Kind::TrafficFilter => {
                let short = match text(&new["transmission"]) {
                    "broadcast" => "B",
                    "multicast" => "M",
                    other => other,
                };
                new["transmission"] = short.to_owned().into();
            }
            Kind::Report => {
                new["num_vulnerabilities"] = items(&new["detected_vulnerabilities"]).len().into()
            }
            _ => {}
        }
        Ok(new)
    }

    fn check_references(&self, kind: Kind, body: &Value) -> Outcome<()> {
        // Other networks, container workloads and virtual servers come from outside the API.
        let is_simulated = |href: &&String| {
            !["/networks/", "/container_workloads/", "/virtual_servers/"]
                .iter()
                .any(|kind| href.contains(kind))
        };
        let is_live = |href: &str| self.objects.get(href).is_some_and(|object| object.is_live());
        if let Some(href) = references(body).iter().filter(is_simulated).find(|href| !is_live(href))
        {
            return Err(Reply::invalid_uri(href));
        }
        let service = text(&body["virtual_service"]["href"]);
        if kind == Kind::Binding && !self.active.contains_key(&draft_href(service)) {
            return Err(Reply::invalid_uri(service));
        }
        Ok(())
    }

    fn check_unique(&self, kind: Kind, href: &str, new: &Value) -> Outcome<()> {
        // A draft that is marked for deletion still holds its name.
        let others = || {
            below(&self.objects, up(href))
                .filter(|o| o.kind == kind && o.href() != href && o.body["deleted"] != true)
        };
        let is_taken = |keys: &[&str]| {
            others().any(|other| keys.iter().all(|key| other.body[key] == new[key]))
        };
        if let Some((keys, token)) = kind.uniqueness() {
            require(!is_taken(keys), token, &format!("The {} must be unique", keys.join(" and ")))?;
        }
        let external = ["external_data_set", "external_data_reference"];
        let clashes = external.iter().all(|key| new[key].is_string()) && is_taken(&external);
        require(!clashes, "external_reference_not_unique", "The external reference is in use")
    }

    fn check_key(&self, key: &Value) -> Outcome<()> {
        let mut types = below(&self.objects, &format!("{}/label_dimensions", self.org));
        let known = CLASSIC_KEYS.contains(&text(key))
            || types.any(|t| t.is_live() && t.body["key"] == *key);
        require(known, "invalid_label_key", &format!("There is no label type {key}"))
    }

    fn check_label(&self, label: &Value) -> Outcome<()> {
        let reserved = ["All Applications", "All Environments", "All Locations"]
            .contains(&text(&label["value"]));
        require(!reserved, "label_value_reserved", "The name is reserved")?;
        self.check_key(&label["key"])
    }

    fn check_group(&self, group: &Value) -> Outcome<()> {
        self.check_key(&group["key"])?;
        let mut members = items(&group["labels"]).iter().chain(items(&group["sub_groups"]));
        require(
            members.all(|member| group["key"] == self.key_of(member)),
            "label_group_key_mismatch",
            "A member has another key",
        )
    }

    /// The key of the label or label group that `reference` names.
    pub fn key_of(&self, reference: &Value) -> &str {
        self.objects.get(text(&reference["href"])).map_or("", |object| text(&object.body["key"]))
    }

    fn check_one_per_key<'a>(&self, labels: impl IntoIterator<Item = &'a Value>) -> Outcome<()> {
        let mut keys = BTreeSet::new();
        require(
            labels.into_iter().all(|label| keys.insert(self.key_of(label))),
            "duplicate_label_key",
            "One label per key",
        )
    }

    fn admit_rule_set(&self, href: &str, new: &mut Value) -> Outcome<()> {
        for scope in elements(new, "scopes") {
            let included = items(scope).iter().filter(|member| member["exclusion"] != true);
            self.check_one_per_key(included.map(label_or_group))?;
            scope
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(|member| self.show_exclusion(member));
        }
        for (index, rule) in elements(new, "ip_tables_rules").enumerate() {
            rule["href"] = format!("{href}/ip_tables_rules/{}", index + 1).into();
        }
        Ok(())
    }

    fn show_exclusion(&self, actor: &mut Value) {
        if self.profile.has(Feature::Exclusion) && actor["exclusion"].is_null() {
            actor["exclusion"] = false.into();
        }
    }

    fn admit_rule(&self, kind: Kind, new: &mut Value) -> Outcome<()> {
        for side in ["providers", "consumers"] {
            for actor in elements(new, side) {
                let named = actor
                    .as_object()
                    .map_or(0, |keys| keys.keys().filter(|key| *key != "exclusion").count());
                require(named == 1, "invalid_actor", "An element holds one actor")?;
                let excludes_other = actor["exclusion"] == true && label_or_group(actor).is_null();
                require(
                    !excludes_other,
                    "invalid_exclusion",
                    "Only labels and label groups can be excluded",
                )?;
                if kind != Kind::Boundary {
                    self.show_exclusion(actor);
                }
            }
        }
        let is_corporate = matches!(text(&new["network_type"]), "" | "brn");
        let has_only_ip_lists =
            |side: &str| items(&new[side]).iter().all(|actor| actor.get("ip_list").is_some());
        require(
            is_corporate || has_only_ip_lists("consumers") || has_only_ip_lists("providers"),
            "non_brn_must_use_ip_list",
            "Off the corporate network, one side must hold only IP lists",
        )?;
        let services = items(&new["ingress_services"]);
        let distinct: BTreeSet<_> = services.iter().map(Value::to_string).collect();
        require(distinct.len() == services.len(), "duplicate_service", "A service is named twice")?;
        let only_virtual = new["resolve_labels_as"]["providers"] == json!(["virtual_services"]);
        require(
            services.is_empty() == only_virtual,
            "invalid_ingress_services",
            "Services do not fit resolve_labels_as",
        )
    }

    fn admit_workload(&self, new: &mut Value) -> Outcome<()> {
        require(
            new["name"].is_string() || new["hostname"].is_string(),
            "input_validation_error",
            "Give a name or a hostname",
        )?;
        for interface in elements(new, "interfaces") {
            let mut full = json!({
                "link_state": "unknown", "cidr_block": null, "default_gateway_address": null, "friendly_name": null,
                "loopback": false, "network_detection_mode": "single_private_brn",
                "network": {"href": format!("{}/networks/{CORPORATE_NETWORK}", self.org), "name": "Corporate"},
            });
            merge(&mut full, interface);
            *interface = full;
        }
        self.check_one_per_key(items(&new["labels"]))
    }

    /// Each of the two forms of a profile's labels is mirrored into the other.
    fn admit_cluster_profile(&self, new: &mut Value, body: &Value) -> Outcome<()> {
        // A cluster's default profile is both managed and idle from the start, so only a write is
        // checked.
        let sets_either = ["managed", "enforcement_mode"].iter().any(|key| body.get(key).is_some());
        let idle = sets_either && new["managed"] == true && new["enforcement_mode"] == "idle";
        require(
            !idle,
            "container_workload_profile_invalid_managed_idle",
            "A managed profile cannot be idle",
        )?;
        match (body.get("assign_labels"), body.get("labels")) {
            (Some(_), Some(_)) => {
                return Err(Reply::invalid("Give assign_labels or labels, not both"));
            }
            (Some(assigned), None) => {
                new["labels"] = items(assigned)
                    .iter()
                    .map(|label| json!({"key": self.key_of(label), "assignment": label}))
                    .collect();
            }
            (None, Some(labels)) => {
                new["assign_labels"] = items(labels)
                    .iter()
                    .filter_map(|label| label.get("assignment").cloned())
                    .collect();
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// Timeouts are replaced one by one, by scope and VEN type.
    fn merge_timeouts(&self, new: &mut Value, old: &Value, body: &Value) {
        for (name, given) in body.as_object().into_iter().flatten() {
            let mut timeouts = items(&old[name]).to_vec();
            for mut timeout in items(given).iter().cloned() {
                if self.profile.has(Feature::VenType) && text(&timeout["ven_type"]).is_empty() {
                    timeout["ven_type"] = "server".into();
                }
                timeouts.retain(|old| {
                    old["scope"] != timeout["scope"] || old["ven_type"] != timeout["ven_type"]
                });
                timeouts.push(timeout);
            }
            new[name] = timeouts.into();
        }
    }
}

pub(crate) fn label_or_group(actor: &Value) -> &Value {
    actor.get("label").unwrap_or(&actor["label_group"])
}

fn elements<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Writing one of two alternatives removes the other's key. Clients do not expect a null there.
fn keep_one_of(new: &mut Value, body: &Value, [first, second]: [&str; 2]) -> Outcome<()> {
    let dropped = match (body.get(first), body.get(second)) {
        (Some(_), Some(_)) => {
            return Err(Reply::invalid(&format!("Give {first} or {second}, not both")));
        }
        (Some(_), None) => second,
        (None, Some(_)) => first,
        (None, None) => return Ok(()),
    };
    if let Some(fields) = new.as_object_mut() {
        fields.remove(dropped);
    }
    Ok(())
}

/// Drops `/32` and `/128`, clears host bits and merges identical ranges.
fn normal_ranges(ranges: &Value) -> Outcome<Value> {
    let mut normal = Vec::new();
    for mut range in items(ranges).iter().cloned() {
        let from = text(&range["from_ip"]);
        let spelling = match (from.parse::<IpNet>(), from.parse::<IpAddr>()) {
            (Ok(net), _) if net.prefix_len() == net.max_prefix_len() => net.addr().to_string(),
            (Ok(net), _) => net.trunc().to_string(),
            (_, Ok(address)) => address.to_string(),
            _ => {
                return Err(Reply::refusal("invalid_address", format!("{from} is not an address")));
            }
        };
        let exclusion = range["exclusion"] == true;
        merge(&mut range, &json!({"from_ip": spelling, "exclusion": exclusion}));
        if !normal.contains(&range) {
            normal.push(range);
        }
    }
    Ok(normal.into())
}
