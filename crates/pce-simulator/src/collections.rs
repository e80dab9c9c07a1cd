//! Lists: filters, the silent limit, and the jobs that get past it.

use serde_json::{Value, json};

use crate::{
    kind::Kind,
    message::{Call, Outcome, Reply, items, text},
    store::{Object, Store, Version, draft_href, members, references, uuid},
};

pub(crate) const MOST_ROWS: usize = 500;

impl Store {
    pub fn list(&mut self, kind: Kind, collection: &str, version: Version, call: &Call) -> Outcome {
        let filters: Vec<_> = call.query.iter().filter(|(name, _)| takes(kind, name)).collect();
        let with_deleted = call.parameter("include_deleted") == Some("true");
        let mut rows = members(self.version(version), collection);
        rows.retain(|row| with_deleted || row.body["deleted"] != true);
        let total = rows.len();
        rows.retain(|row| filters.iter().all(|(name, wanted)| matches(row, name, wanted)));
        let matched = rows.len();
        let asked =
            call.parameter("max_results").and_then(|most| most.parse().ok()).unwrap_or(usize::MAX);
        rows.truncate(if call.respond_async { asked } else { asked.min(MOST_ROWS) });
        let rows = rows.into_iter().map(|row| self.render(row, version)).collect();
        if !call.respond_async {
            return Ok(Reply::new(200, rows)
                .with_header("x-total-count", total)
                .with_header("x-matched-count", matched));
        }
        let id = uuid();
        let job = format!("{}/jobs/{id}", self.org);
        self.jobs.insert(id, (false, rows));
        Ok(Reply::empty(202).with_header("location", job).with_header("retry-after", 0))
    }

    /// A job is still running when first asked.
    pub fn job(&mut self, id: &str) -> Outcome {
        let (polled, _) = self.jobs.get_mut(id).ok_or(Reply::empty(404))?;
        let href = format!("{}/jobs/{id}", self.org);
        let job = match std::mem::replace(polled, true) {
            true => {
                json!({"href": href, "status": "done", "result": {"href": format!("{}/datafiles/{id}", self.org)}})
            }
            false => json!({"href": href, "status": "running", "result": null}),
        };
        Ok(Reply::new(200, job))
    }

    pub fn datafile(&self, id: &str) -> Outcome {
        self.jobs.get(id).map(|(_, rows)| Reply::new(200, rows.clone())).ok_or(Reply::empty(404))
    }
}

/// Whether the collection has this query parameter. The PCE ignores any other.
fn takes(kind: Kind, parameter: &str) -> bool {
    let own = match kind {
        Kind::IpList => "name description fqdn ip_address",
        Kind::Service => "name description port proto",
        Kind::LabelGroup => "name description key usage",
        Kind::RuleSet => "name description labels",
        Kind::Boundary => "name labels service service_ports.port service_ports.proto",
        Kind::VirtualService => {
            "name description labels usage service service_address.fqdn service_address.ip service_ports.port \
             service_ports.proto"
        }
        Kind::Label => "key value include_deleted usage",
        Kind::LabelType => "key display_name include_deleted",
        Kind::Workload => {
            "name description hostname ip_address labels managed online os_id ven enforcement_mode visibility_level \
             include_deleted log_traffic container_clusters policy_health agent.active_pce_fqdn \
             security_policy_sync_state security_policy_update_mode last_heartbeat_on[gte] last_heartbeat_on[lte] \
             vulnerability_summary.vulnerability_exposure_score[gte] vulnerability_summary.vulnerability_exposure_score[lte]"
        }
        Kind::Ven => {
            "name description hostname ip_address labels os status activation_type active_pce_fqdn condition health \
             container_clusters disconnected_before upgrade_pending version[gte] version[lte] last_goodbye_at[gte] \
             last_goodbye_at[lte] last_heartbeat_at[gte] last_heartbeat_at[lte]"
        }
        Kind::PairingProfile => "name description labels agent_software_release",
        Kind::Binding => "virtual_service workload",
        Kind::Cluster | Kind::UserGroup => "name",
        Kind::ClusterProfile => {
            "name namespace assign_labels enforcement_mode linked managed visibility_level"
        }
        _ => "",
    };
    ["max_results", "external_data_set", "external_data_reference"].contains(&parameter)
        || own.split(' ').any(|name| name == parameter)
}

/// Filters on what only a live VEN reports match every row.
fn matches(row: &Object, parameter: &str, wanted: &str) -> bool {
    let body = &row.body;
    let contains = |value: &Value| {
        value.as_str().is_some_and(|value| value.to_lowercase().contains(&wanted.to_lowercase()))
    };
    let equals =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned) == wanted;
    let any = |list: &str, key: &str, test: &dyn Fn(&Value) -> bool| {
        items(&body[list]).iter().any(|row| test(&row[key]))
    };
    match parameter {
        "name" | "description" | "hostname" | "value" | "display_name" | "namespace" | "os_id" => {
            contains(&body[parameter])
        }
        "key"
        | "external_data_set"
        | "external_data_reference"
        | "managed"
        | "online"
        | "linked"
        | "status"
        | "enforcement_mode"
        | "visibility_level"
        | "activation_type" => equals(&body[parameter]),
        "fqdn" => any("fqdns", "fqdn", &contains),
        "ip_address" => {
            any("interfaces", "address", &contains) || any("ip_ranges", "from_ip", &contains)
        }
        "service_address.fqdn" => any("service_addresses", "fqdn", &contains),
        "service_address.ip" => any("service_addresses", "ip", &contains),
        "port" | "proto" | "service_ports.port" | "service_ports.proto" => {
            let key = parameter.trim_start_matches("service_ports.");
            any("service_ports", key, &equals) || any("ingress_services", key, &equals)
        }
        "service" | "virtual_service" | "workload" | "ven" => {
            references(body).contains(&draft_href(wanted))
        }
        "labels" => {
            let held = references(body);
            let groups: Value = serde_json::from_str(wanted).unwrap_or_default();
            items(&groups).iter().any(|group| {
                items(group).iter().all(|label| held.iter().any(|href| href == text(label)))
            })
        }
        "version[gte]" => text(&body["version"]) >= wanted,
        "version[lte]" => text(&body["version"]) <= wanted,
        _ => true,
    }
}
