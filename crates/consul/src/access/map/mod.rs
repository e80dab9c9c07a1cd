//! The map of a mesh: one edge for each intention, and extra edges where Envoy does something other
//! than the intentions suggest.

mod planned;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use palisade_access::map::{Edge, Fallback, Finding, Map, Node, NodeKind};
use palisade_access::{Outcome, Path, Policy, Requests};

use super::findings::{self, Fault};
use super::rule::Rule;
use super::service::Origin;
use super::{Action, Catalog, Mesh, Service};

const DEFAULT_NAMESPACE: &str = "default";
/// The most extra edges to draw. If there are more, only the findings name those pairs.
const MAX_EXTRA_EDGES: usize = 1000;

pub fn draw(mesh: &Mesh, catalog: &Catalog) -> Result<Map> {
    Ok(draw_with(mesh, catalog, [].iter())?.0)
}

/// Like [`draw`], with a node for each service in `also`. Also returns the index of each service's
/// node.
pub(super) fn draw_with<'a>(
    mesh: &Mesh,
    catalog: &Catalog,
    also: impl Iterator<Item = &'a Service>,
) -> Result<(Map, BTreeMap<Service, usize>)> {
    let paths = Mesh::paths(&[mesh])?;
    let differing: Vec<_> = paths.iter().filter(|it| differs_from_arrows(mesh, it)).collect();
    let mut notes = notes(mesh);
    let mut pairs: Vec<_> = mesh.rules().map(|it| (&it.source, &it.destination)).collect();
    let size = |it: &&Path<Service>| it.source.members.len() * it.destination.members.len();
    if differing.iter().map(size).sum::<usize>() <= MAX_EXTRA_EDGES {
        let drawn: BTreeSet<_> = pairs.iter().copied().collect();
        for Path { source, destination, .. } in differing {
            let all = source
                .members
                .iter()
                .flat_map(|from| destination.members.iter().map(move |to| (from, to)));
            pairs.extend(all.filter(|pair| !drawn.contains(pair)));
        }
    } else {
        notes.push(
            "For many pairs, Envoy does not do what the arrows show. The findings name them."
                .into(),
        );
    }

    let named = pairs.iter().flat_map(|(source, destination)| [*source, *destination]);
    let mut services: BTreeSet<_> = named.chain(&catalog.services).cloned().collect();
    services.extend(also.cloned());
    let places: BTreeMap<_, _> = services.iter().cloned().zip(0..).collect();
    let place = |service: &Service| places.get(service).copied();
    let (mut outcomes, requests) = (HashMap::<Requests, Outcome>::new(), mesh.requests());
    let mut edges = Vec::new();
    for (from, to) in pairs {
        let (Some(source), Some(destination)) = (place(from), place(to)) else { continue };
        // Show a partial view as it was read. The notes say once that it is partial.
        let allowed = mesh.allowed(from, to);
        let allowed = if mesh.is_partial() && mesh.default_policy.is_some() {
            allowed.as_read()
        } else {
            allowed
        };
        let access = *outcomes.entry(allowed).or_insert_with_key(|it| Outcome::of(it, &requests));
        let label = match access {
            Outcome::Partial => "L7",
            Outcome::Unknown => "depends",
            Outcome::Allowed | Outcome::Denied => "",
        };
        edges.push(Edge {
            source,
            destination,
            access,
            label: label.into(),
            reasons: reasons(mesh, from, to),
        });
    }
    let finding = |Fault { kind, text, service, caller }| Finding {
        kind,
        text,
        node: service.as_ref().and_then(place),
        source: caller.as_ref().and_then(place),
    };
    let mut findings: Vec<_> =
        findings::all(mesh, catalog, &paths).into_iter().map(finding).collect();
    findings.sort();
    findings.dedup();
    let has_namespaces = services.iter().any(|it| namespace_of(it) != DEFAULT_NAMESPACE);
    let node = |service: &Service| Node {
        name: service.to_string(),
        kind: kind_of(service),
        detail: detail(service, catalog).into(),
        wildcards: if service.is_outsider() {
            Vec::new()
        } else {
            service.patterns().iter().skip(1).filter_map(place).collect()
        },
        fallback: fallback(mesh, service),
        groups: if has_namespaces { vec![namespace_of(service)] } else { Vec::new() },
        members: Vec::new(),
    };
    let map = Map {
        title: format!("Consul intentions in {}", catalog.datacenter),
        noun: "services",
        default: match mesh.default_policy {
            Some(Action::Allow) => {
                "The default policy is allow: a call that no intention matches passes."
            }
            Some(Action::Deny) => {
                "The default policy is deny: a call that no intention matches is refused."
            }
            None => "The default policy is not known.",
        },
        groupings: if has_namespaces { vec!["namespace".into()] } else { Vec::new() },
        nodes: services.iter().map(node).collect(),
        edges,
        findings,
        layers: Vec::new(),
        marks: Vec::new(),
        partial: mesh.is_partial()
            || mesh.default_policy.is_none()
            || !mesh.entries.unread.is_empty(),
        notes,
    };
    Ok((map, places))
}

fn kind_of(service: &Service) -> NodeKind {
    match service.origin() {
        _ if service.is_wildcard() => NodeKind::Wildcard,
        Origin::Partition(_) if !service.is_outsider() => NodeKind::Party,
        _ => NodeKind::Caller,
    }
}

/// The service's namespace, prefixed with its partition, peer or sameness group.
fn namespace_of(service: &Service) -> String {
    let wildcard = service.renamed("*").to_string();
    match wildcard.trim_end_matches('*').trim_end_matches('/') {
        "" => DEFAULT_NAMESPACE.into(),
        namespace => namespace.into(),
    }
}

/// Whether the page would get this path wrong without an extra edge. The page looks up the pair's
/// own edge, and then those of its wildcards.
fn differs_from_arrows(mesh: &Mesh, path: &Path<Service>) -> bool {
    let (source, destination) = &path.pair;
    if source.is_outsider() {
        return mesh.allowed(source, destination) == Requests::all();
    }
    let is_indirect = |rule: &&Rule| !source.patterns().contains(&rule.source);
    mesh.matching(source, destination).first().is_some_and(is_indirect)
        || !mesh.also_followed(source, destination).is_empty()
}

fn notes(mesh: &Mesh) -> Vec<String> {
    let mut notes = Vec::new();
    if mesh.is_partial() {
        notes.push(
            "The view is partial: the token may not read all intentions, so some are missing."
                .into(),
        );
    } else if !mesh.entries.unread.is_empty() {
        let kinds: Vec<_> = mesh.entries.unread.iter().map(|it| it.name()).collect();
        notes.push(format!(
            "The view is partial: not all entries of {} could be read.",
            kinds.join(", ")
        ));
    }
    if mesh.default_policy.is_none() {
        notes.push(
            "The default policy could not be read for certain; give --default-policy.".into(),
        );
    }
    notes
}

fn detail(service: &Service, catalog: &Catalog) -> &'static str {
    if service.is_outsider() {
        "Any caller that has no certificate of the mesh."
    } else if service.is_wildcard() {
        "Any service that has no intention of its own."
    } else if catalog.lacks(service) {
        "Not in the catalog."
    } else {
        ""
    }
}

fn fallback(mesh: &Mesh, service: &Service) -> Fallback {
    let (access, reason) = match mesh.default_policy {
        _ if service.is_outsider() => (Outcome::Denied, "The service takes only mTLS."),
        _ if mesh.is_partial() => (Outcome::Unknown, "No intention that was read matches."),
        Some(Action::Allow) => {
            (Outcome::Allowed, "No intention matches, and the default policy is allow.")
        }
        Some(Action::Deny) => {
            (Outcome::Denied, "No intention matches, and the default policy is deny.")
        }
        None => (Outcome::Unknown, "No intention matches, and the default policy is not known."),
    };
    Fallback { access, reason }
}

fn reasons(mesh: &Mesh, source: &Service, destination: &Service) -> Vec<String> {
    if source.is_outsider() {
        return vec!["Permissive mTLS lets it in, past every intention.".into()];
    }
    let (rules, also_followed) =
        (mesh.matching(source, destination), mesh.also_followed(source, destination));
    let Some((rule, shadowed)) = rules.split_first() else { return Vec::new() };
    let mut reasons = vec![format!("Decided by {rule}, precedence {}.", rule.precedence())];
    if !rule.description.is_empty() {
        reasons.push(rule.description.clone());
    }
    for (number, clause) in (1_usize..).zip(rule.effect.clauses()) {
        reasons.push(format!("{number}. {}", clause.words));
    }
    if !rule.effect.clauses().is_empty() {
        let others = match mesh.default_policy {
            Some(Action::Allow) => "is allowed by the default policy",
            Some(Action::Deny) => "is denied by the default policy",
            None => "gets the default policy",
        };
        reasons
            .push(format!("The first permission that matches wins. Any other request {others}."));
    }
    if mesh.asks_for_token(rule) {
        reasons.push("An HTTP request without the entry's JWT gets the default policy.".into());
    }
    for other in shadowed {
        let is_also_followed = other.is_among(&also_followed);
        reasons.push(format!(
            "{} {other}.",
            if is_also_followed { "Envoy also follows" } else { "Shadows" }
        ));
    }
    reasons
}

impl Catalog {
    /// Whether the service should be in this catalog but is not. One in a namespace that was not
    /// listed does not count as missing.
    pub(super) fn lacks(&self, service: &Service) -> bool {
        !service.is_wildcard()
            && !self.services.contains(service)
            && self.namespaces.contains(&service.renamed("*"))
    }
}
