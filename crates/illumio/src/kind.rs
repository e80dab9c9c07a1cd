//! The PCE's collections, and the hrefs of their members.

use crate::Href;

/// Where one kind of object lives.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    /// What messages call it.
    pub noun: &'static str,
    /// Its collection below the organization, the policy or the parent.
    pub collection: &'static str,
    pub home: Home,
    /// The fields by which people know a member. Their values, joined with `:`, are an import id.
    pub names: &'static [&'static str],
    /// There is exactly one, at the collection's own path.
    pub is_singleton: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Home {
    Organization,
    /// Written as a draft, and live once provisioned.
    Policy,
    /// The parent's kind, and the attribute that holds its href.
    Parent(&'static Kind, &'static str),
}

const fn named(noun: &'static str, collection: &'static str, home: Home) -> Kind {
    Kind { noun, collection, home, names: &["name"], is_singleton: false }
}

const fn nameless(noun: &'static str, collection: &'static str, home: Home) -> Kind {
    Kind { names: &[], ..named(noun, collection, home) }
}

const fn singleton(noun: &'static str, collection: &'static str, home: Home) -> Kind {
    Kind { is_singleton: true, ..nameless(noun, collection, home) }
}

use Home::{Organization, Parent, Policy};

pub const BINDING: Kind = nameless("service binding", "service_bindings", Organization);
pub const BOUNDARY: Kind = named("enforcement boundary", "enforcement_boundaries", Policy);
pub const CLUSTER: Kind = named("container cluster", "container_clusters", Organization);
pub const CLUSTER_PROFILE: Kind = named(
    "container workload profile",
    "container_workload_profiles",
    Parent(&CLUSTER, "container_cluster_href"),
);
pub const DENY_RULE: Kind = nameless("deny rule", "deny_rules", Parent(&RULE_SET, "rule_set_href"));
pub const EVENT_SETTINGS: Kind = singleton("event settings", "settings/events", Organization);
pub const FIREWALL_SETTINGS: Kind = singleton("firewall settings", "firewall_settings", Policy);
pub const INTERFACE: Kind = named("interface", "interfaces", Parent(&WORKLOAD, "workload_href"));
pub const IP_LIST: Kind = named("IP list", "ip_lists", Policy);
pub const LABEL: Kind = Kind { names: &["key", "value"], ..named("label", "labels", Organization) };
pub const LABEL_GROUP: Kind = named("label group", "label_groups", Policy);
pub const LABEL_TYPE: Kind =
    Kind { names: &["key"], ..named("label type", "label_dimensions", Organization) };
pub const PAIRING_KEYS: Kind =
    singleton("pairing keys", "pairing_keys", Parent(&PAIRING_PROFILE, "pairing_profile_href"));
pub const PAIRING_PROFILE: Kind = named("pairing profile", "pairing_profiles", Organization);
pub const REPORT: Kind = named("vulnerability report", "vulnerability_reports", Organization);
pub const RULE: Kind = nameless("rule", "sec_rules", Parent(&RULE_SET, "rule_set_href"));
pub const RULE_SET: Kind = named("rule set", "rule_sets", Policy);
pub const SERVICE: Kind = named("service", "services", Policy);
pub const SERVICE_BACKEND: Kind =
    named("service backend", "service_backends", Parent(&CLUSTER, "container_cluster_href"));
pub const SYSLOG: Kind = Kind {
    names: &["description"],
    ..named("syslog destination", "settings/syslog/destinations", Organization)
};
pub const TRAFFIC_FILTER: Kind =
    nameless("traffic collector setting", "settings/traffic_collector", Organization);
pub const USER_GROUP: Kind = named("user group", "security_principals", Organization);
pub const VEN: Kind = named("VEN", "vens", Organization);
pub const VIRTUAL_SERVICE: Kind = named("virtual service", "virtual_services", Policy);
/// The whole collection, which one resource manages.
pub const VULNERABILITIES: Kind = singleton("vulnerabilities", "vulnerabilities", Organization);
pub const VULNERABILITY: Kind = named("vulnerability", "vulnerabilities", Organization);
pub const WORKLOAD: Kind = named("workload", "workloads", Organization);
pub const WORKLOAD_SETTINGS: Kind =
    singleton("workload settings", "settings/workloads", Organization);

impl Kind {
    pub fn is_versioned(&self) -> bool {
        match self.home {
            Organization => false,
            Policy => true,
            Parent(parent, _) => parent.is_versioned(),
        }
    }

    /// Whether the PCE refuses a second member with the same [`Kind::names`].
    pub fn has_unique_names(&self) -> bool {
        [LABEL, LABEL_TYPE, LABEL_GROUP, IP_LIST, RULE_SET, BOUNDARY, VIRTUAL_SERVICE]
            .contains(self)
    }

    /// Whether it is a boundary, or a rule set, which may have deny rules in it.
    pub fn may_hold_denies(&self) -> bool {
        [BOUNDARY, RULE_SET].contains(self)
    }

    /// The form of a member's href.
    pub fn pattern(&self) -> String {
        let base = match self.home {
            Organization => "/orgs/{org}".to_owned(),
            Policy => "/orgs/{org}/sec_policy/draft".to_owned(),
            Parent(parent, _) => parent.pattern(),
        };
        format!("{base}/{}{}", self.collection, if self.is_singleton { "" } else { "/{id}" })
    }

    pub fn has_member(&self, href: &Href) -> bool {
        self.parse(href).is_ok()
    }

    /// [`Kind::parse`] as the `format` of a field.
    pub fn format(&self, text: &str) -> Result<String, String> {
        self.parse(text).map(String::from)
    }

    /// Turns a member's href in any policy version into its draft's. The error says what form is
    /// expected.
    pub fn parse(&self, text: &str) -> Result<Href, String> {
        let (draft, pattern) = (Href::from(text).draft(), self.pattern());
        let fits = |(wanted, given): (&str, &str)| match wanted {
            "{org}" | "{id}" => !matches!(given, "" | "." | ".."),
            _ => wanted == given,
        };
        if draft.split('/').count() == pattern.split('/').count()
            && pattern.split('/').zip(draft.split('/')).all(fits)
        {
            return Ok(draft);
        }
        let article = if self.is_singleton { "the" } else { "one" };
        Err(format!("must be the href of {article} {}, of the form {pattern}", self.noun))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_href_of_any_policy_version_means_its_draft() {
        let draft = "/orgs/7/sec_policy/draft/rule_sets/18014398509481985/sec_rules/2";
        for version in ["draft", "active", "12"] {
            assert_eq!(RULE.parse(&draft.replace("draft", version)).as_deref(), Ok(draft));
        }
    }

    #[test]
    fn the_href_of_anything_else_is_refused() {
        for text in [
            "",
            "web",
            "/orgs/1/labels",
            "/orgs/1/labels/",
            "/orgs/1/labels/..",
            "/orgs/1/vens/1",
            "/orgs/1/labels/1/x",
        ] {
            assert!(LABEL.parse(text).unwrap_err().contains("/orgs/{org}/labels/{id}"), "{text}");
        }
    }
}
