//! The rules that Consul writes itself: of identities, templates and built-in policies.

use palisade_rules::{Label, Level, Resource, Rules};

use super::{Estate, PolicyRules};
use crate::acl::names;

pub(super) const SERVICE_TEMPLATE: &str = "builtin/service";
pub(super) const NODE_TEMPLATE: &str = "builtin/node";
pub(super) const SIDECAR_SUFFIX: &str = "-sidecar-proxy";

/// The rules of a template, as Consul 1.17 has them. Service and node identities have the rules of
/// the service and node templates.
pub(super) fn known_template(template: &str, name: &str) -> Option<Rules> {
    use Resource::{Acl, Agent, Key, Mesh, Node, Query, Service};
    let sidecar = format!("{name}{SIDECAR_SUFFIX}");
    // The names that it may write, the resources that it may write under any name, and those that
    // it may read under any name.
    let (named, written, read): (&[(Resource, &str)], &[Resource], &[Resource]) = match template {
        SERVICE_TEMPLATE => (&[(Service, name), (Service, &sidecar)], &[], &[Service, Node]),
        NODE_TEMPLATE => (&[(Node, name)], &[], &[Service]),
        "builtin/dns" => (&[], &[], &[Node, Service, Query]),
        "builtin/api-gateway" => (&[(Service, name)], &[], &[Mesh, Node, Service]),
        "builtin/nomad-server" => (&[], &[Acl, Service], &[Agent, Node]),
        "builtin/nomad-client" => (&[], &[Service], &[Agent, Node, Key]),
        _ => return None,
    };
    let mut rules = Rules::default();
    for (resource, name) in named {
        rules.grant(*resource, Some(Label::exact(name)), Level::Write);
    }
    for (resources, level) in [(written, Level::Write), (read, Level::Read)] {
        for resource in resources {
            grant_whole(&mut rules, *resource, level);
        }
    }
    Some(rules)
}

pub(super) fn builtin_policy(link: &str) -> Option<Rules> {
    let level = match link.to_lowercase().as_str() {
        names::GLOBAL_MANAGEMENT | "00000000-0000-0000-0000-000000000001" => Level::Write,
        "builtin/global-read-only" | "00000000-0000-0000-0000-000000000002" => Level::Read,
        _ => return None,
    };
    let mut rules = Rules::default();
    for resource in Resource::all() {
        grant_whole(&mut rules, resource, level);
    }
    Some(rules)
}

fn grant_whole(rules: &mut Rules, resource: Resource, level: Level) {
    rules.grant(resource, resource.has_names().then(|| Label::prefix("")), level);
}

impl Estate {
    /// Templates change between releases, so the server's own text comes first.
    pub(super) fn template(&self, template: &str, name: &str) -> PolicyRules {
        if let Some(text) = self.templates.get(template) {
            let filled = text.replace("{{.Name}}", name);
            if !filled.contains("{{") {
                return PolicyRules::parse(template, &filled);
            }
        }
        match known_template(template, name) {
            Some(rules) => PolicyRules::Known(rules.into()),
            None => PolicyRules::Unknown(format!(
                "the rules of the template {template:?} for {name:?}, which Palisade does not know"
            )),
        }
    }
}
