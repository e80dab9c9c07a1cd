//! Digests of policy objects, by which Terraform's own drafts are told from other people's.

use std::fmt;

use palisade_model::Json;

use crate::Href;
use crate::digest::short_digest;
use crate::row::Row;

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
    pub href: Href,
    pub pce: String,
    pub content: String,
}

impl Revision {
    pub fn new(href: &Href, pce: &str, content: &Json) -> Self {
        Self { href: href.clone(), pce: pce.to_owned(), content: content_digest(content) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (href, digests) = text.split_once('#')?;
        let (pce, content) = digests.split_once('-')?;
        let href = Href::from(href).draft();
        href.subset_key()?;
        Some(Self { href, pce: pce.to_owned(), content: content.to_owned() })
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}-{}", self.href, self.pce, self.content)
    }
}

fn content_keys() -> impl Iterator<Item = &'static str> {
    CONTENT.split(' ')
}

/// The content that a draft would have without someone else's edit: our keys from `draft`, and all
/// others from `active`. Claiming this content leaves the draft unclaimed for as long as their edit
/// is pending.
pub fn without_foreign_edit(draft: &Json, active: &Json, is_ours: impl Fn(&str) -> bool) -> Json {
    let source = |key| if is_ours(key) { draft } else { active };
    content_keys().map(|key| (key, source(key)[key].clone())).collect()
}

/// A digest that is equal for a draft and its provisioned copy, whatever order and detail the PCE
/// shows them in. A rule set's digest leaves out its rules, which have their own.
pub fn content_digest(object: &Json) -> String {
    let content: Json =
        content_keys().filter_map(|key| Some((key, object.get(key)?.clone()))).collect();
    short_digest(&canonical(&content).to_string(), 12)
}

/// A normal form: sorted, without unset keys, and with each reference reduced to its draft's href.
fn canonical(json: &Json) -> Json {
    match json {
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().map(canonical).collect();
            items.sort_by_cached_key(Json::to_string);
            items.into()
        }
        // An iptables rule has an href and a history of its own, which are not its content.
        Json::Object(members) if members.contains_key("statements") => canonical_members(
            ["enabled", "description", "ip_version", "actors", "statements"]
                .map(|key| (key, &json[key])),
        ),
        Json::Object(members) if members.contains_key("href") => {
            json.href().draft().as_str().into()
        }
        Json::Object(members) => {
            canonical_members(members.iter().map(|(key, value)| (key.as_str(), value)))
        }
        _ => json.clone(),
    }
}

fn canonical_members<'a>(members: impl IntoIterator<Item = (&'a str, &'a Json)>) -> Json {
    let is_unset = |value: &Json| {
        value.is_null()
            || value == false
            || value == ""
            || value.as_array().is_some_and(Vec::is_empty)
    };
    let mut members: Vec<_> = members.into_iter().filter(|(_, value)| !is_unset(value)).collect();
    members.sort_by_key(|(key, _)| *key);
    members.into_iter().map(|(key, value)| (key, canonical(value))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn someone_elses_edit_stays_out_of_our_content() {
        let active = json!({"name": "old", "enabled": true});
        let draft = json!({"name": "ours", "enabled": false});
        let ours = without_foreign_edit(&draft, &active, |key| key == "name");
        let expected = json!({"name": "ours", "enabled": true});
        assert_eq!(content_digest(&ours), content_digest(&expected));
        assert_ne!(content_digest(&ours), content_digest(&draft));
    }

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
