//! Digests of policy objects, by which Terraform's own drafts are told from other people's.

use std::fmt;

use palisade_model::Json;
use ring::digest::{SHA256, digest};

use crate::fields::text;
use crate::href;

/// Every key of a policy object that anyone can write, whether or not a resource offers it.
const CONTENT: &str = "all_ips_except_for_in_consumers all_ips_except_for_in_providers \
    allow_captive_portal_outbound apply_to blocked_connection_reject_scopes consumers \
    consuming_security_principals containers_inherit_host_policy_scopes description egress_services enabled \
    external_data_reference external_data_set firewall_coexistence fqdns ike_authentication_type \
    ingress_services ip_forwarding_enabled_scopes ip_overrides ip_ranges ip_tables_rules key labels \
    loopback_interfaces_in_policy_scopes machine_auth name network_type override process_name providers \
    resolve_labels_as risk_details rule_hit_count_enabled_scopes scopes sec_connect service \
    service_addresses service_ports stateless static_policy_scopes sub_groups unscoped_consumers \
    use_workload_subnets windows_egress_services windows_services";

/// One version of one object on one PCE, written `href#pce-content`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    pub href: String,
    pub pce: String,
    pub content: String,
}

impl Revision {
    pub fn parse(text: &str) -> Option<Self> {
        let (href, digests) = text.split_once('#')?;
        let (pce, content) = digests.split_once('-')?;
        href::subset_key(href)?;
        Some(Self { href: href::draft(href), pce: pce.to_owned(), content: content.to_owned() })
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}-{}", self.href, self.pce, self.content)
    }
}

pub fn content_keys() -> impl Iterator<Item = &'static str> {
    CONTENT.split(' ')
}

/// The same for a draft and its provisioned copy, in whatever order and detail the PCE shows them.
/// A rule set's digest leaves out its rules, which have their own.
pub fn content_digest(object: &Json) -> String {
    let content: Json =
        content_keys().filter_map(|key| Some((key, object.get(key)?.clone()))).collect();
    short_digest(&essence(&content).to_string(), 12)
}

pub fn short_digest(text: &str, bytes: usize) -> String {
    digest(&SHA256, text.as_bytes())
        .as_ref()
        .iter()
        .take(bytes)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn essence(json: &Json) -> Json {
    match json {
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().map(essence).collect();
            items.sort_by_cached_key(Json::to_string);
            items.into()
        }
        // An iptables rule has an href and a history of its own, which are not its content.
        Json::Object(members) if members.contains_key("statements") => members_essence(
            ["enabled", "description", "ip_version", "actors", "statements"]
                .map(|key| (key, &json[key])),
        ),
        Json::Object(members) if members.contains_key("href") => {
            href::draft(text(&json["href"])).into()
        }
        Json::Object(members) => {
            members_essence(members.iter().map(|(key, value)| (key.as_str(), value)))
        }
        _ => json.clone(),
    }
}

fn members_essence<'a>(members: impl IntoIterator<Item = (&'a str, &'a Json)>) -> Json {
    let is_unset = |value: &Json| {
        value.is_null()
            || value == false
            || value == ""
            || value.as_array().is_some_and(Vec::is_empty)
    };
    let mut members: Vec<_> = members.into_iter().filter(|(_, value)| !is_unset(value)).collect();
    members.sort_by_key(|(key, _)| *key);
    members.into_iter().map(|(key, value)| (key, essence(value))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_content_moves_a_digest() {
        let list = |version: &str| json!({"ip_list": {"href": format!("/orgs/1/sec_policy/{version}/ip_lists/1"), "name": version}});
        let draft = json!({"consumers": [list("draft"), {"actors": "ams"}], "update_type": "update", "description": ""});
        let active = json!({"consumers": [{"actors": "ams", "exclusion": false}, list("active")], "rules": [{}]});
        assert_eq!(content_digest(&draft), content_digest(&active));

        let others = [
            json!({}),
            json!({"scopes": [[]]}),
            json!({"consumers": [{"actors": "ams"}]}),
            json!({"enabled": true}),
            draft,
        ];
        let digests: std::collections::BTreeSet<_> = others.iter().map(content_digest).collect();
        assert_eq!(digests.len(), others.len());
    }
}
