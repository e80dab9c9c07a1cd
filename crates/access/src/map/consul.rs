//! The map of a mesh: one edge for each intention.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_consul::Consul;
use palisade_consul::mesh::intentions::SourceId;
use palisade_consul::mesh::reach::{Effect, HttpRequest, Mesh, Outcome, Rule, Service, describe};
use serde::de::IgnoredAny;

use super::{Access, Edge, Fallback, Finding, FindingKind, Map, Node};
use crate::permissions::unreachable;

/// The services that are registered in one datacenter, namespace and partition.
pub struct Catalog {
    datacenter: String,
    home: Service,
    services: BTreeSet<Service>,
}

impl Catalog {
    pub fn read(consul: &Consul) -> Result<Self> {
        let names: BTreeMap<String, IgnoredAny> = consul.get("/v1/catalog/services").fetch()?;
        let home = Service::any_at_home(consul);
        let names =
            names.into_keys().filter(|name| name != "consul" && !name.ends_with("-sidecar-proxy"));
        let services = names
            .map(|name| Service::beside(SourceId { name, ..SourceId::default() }, &home))
            .collect();
        Ok(Self { datacenter: consul.datacenter("")?, home, services })
    }

    /// A service elsewhere is not missing: this catalog would not list it.
    fn lacks(&self, service: &Service) -> bool {
        !service.is_wildcard()
            && service.patterns().contains(&self.home)
            && !self.services.contains(service)
    }
}

pub fn draw(mesh: &Mesh, catalog: &Catalog) -> Map {
    let named = mesh.rules().flat_map(|rule| [&rule.source, &rule.destination]);
    let services: BTreeSet<_> = named.chain(&catalog.services).collect();
    let places: BTreeMap<_, _> = services.iter().copied().zip(0..).collect();
    let place = |service: &Service| places.get(service).copied();
    let fallback = match mesh.allows_by_default {
        Some(true) => Fallback {
            access: Access::Allowed,
            reason: "No intention matches, and the default policy is allow.",
        },
        Some(false) => Fallback {
            access: Access::Denied,
            reason: "No intention matches, and the default policy is deny.",
        },
        None => Fallback {
            access: Access::Unknown,
            reason: "No intention matches, and the default policy is not known.",
        },
    };
    let node = |service: &&Service| Node {
        name: service.to_string(),
        detail: match () {
            () if service.is_wildcard() => "Any service that has no intention of its own.",
            () if catalog.lacks(service) => "Not in the catalog.",
            () => "",
        }
        .into(),
        wildcards: service.patterns().iter().skip(1).filter_map(place).collect(),
        fallback: fallback.clone(),
    };

    let (mut edges, mut findings) = (Vec::new(), Vec::new());
    for rule in mesh.rules() {
        let (Some(source), Some(destination)) = (place(&rule.source), place(&rule.destination))
        else {
            continue;
        };
        let (access, reasons) = judge(mesh, rule);
        let label = if access == Access::Partial { "L7" } else { "" }.into();
        edges.push(Edge { source, destination, access, label, reasons });
        findings.extend(faults(mesh, rule).into_iter().map(|(kind, text)| Finding {
            kind,
            text,
            node: Some(destination),
        }));
    }
    let granted = mesh
        .rules()
        .filter(|rule| rule.effect != Effect::Deny)
        .flat_map(|it| [&it.source, &it.destination]);
    for service in granted.collect::<BTreeSet<_>>().into_iter().filter(|it| catalog.lacks(it)) {
        let text =
            format!("{service} has grants, but is not in the catalog of {}.", catalog.datacenter);
        findings.push(Finding { kind: FindingKind::MissingService, text, node: place(service) });
    }
    if mesh.allows_by_default == Some(true) {
        let text = "The default policy allows every call that no intention denies.".into();
        findings.push(Finding { kind: FindingKind::AllowAll, text, node: None });
    }
    findings.sort();
    let notes = mesh
        .is_partial
        .then(|| "The token may not read all intentions, so some are missing.".into());
    Map {
        title: format!("Consul intentions in {}", catalog.datacenter),
        noun: "services",
        nodes: services.iter().map(node).collect(),
        edges,
        findings,
        notes: notes.into_iter().collect(),
    }
}

fn judge(mesh: &Mesh, rule: &Rule) -> (Access, Vec<String>) {
    let verdict = mesh.verdict(&rule.source, &rule.destination, &HttpRequest::default());
    let mut reasons = vec![format!("Decided by {rule}, precedence {}.", rule.precedence())];
    reasons.extend(Some(rule.description.clone()).filter(|it| !it.is_empty()));
    reasons.extend(
        (1..)
            .zip(rule.effect.permissions())
            .map(|(number, it): (u32, _)| format!("{number}. {}", describe(it))),
    );
    reasons.extend(verdict.shadowed.iter().map(|it| format!("Shadows {it}.")));
    let access = match verdict.outcome {
        Outcome::Allowed => Access::Allowed,
        Outcome::Denied => Access::Denied,
        Outcome::Depends => Access::Partial,
        Outcome::Unknown => Access::Unknown,
    };
    (access, reasons)
}

fn faults(mesh: &Mesh, rule: &Rule) -> Vec<(FindingKind, String)> {
    let mut faults = Vec::new();
    if rule.effect == Effect::Allow && (rule.source.is_wildcard() || rule.destination.is_wildcard())
    {
        let party =
            |it: &Service| if it.is_wildcard() { "any service".to_owned() } else { it.to_string() };
        faults.push((
            FindingKind::AllowAll,
            format!("{rule} lets {} call {}.", party(&rule.source), party(&rule.destination)),
        ));
    }
    // A destination's wildcard outranks a source's own wildcard, which surprises most people.
    if rule.source.is_wildcard() && !rule.destination.is_wildcard() {
        let loses = |it: &&Rule| {
            let winner =
                mesh.verdict(&it.source, &rule.destination, &HttpRequest::default()).intention;
            !it.source.is_wildcard()
                && it.effect != rule.effect
                && winner.is_some_and(|it| std::ptr::eq(it, rule))
        };
        let losers = mesh.covering(&rule.destination).filter(loses);
        faults.extend(losers.map(|it| {
            (
                FindingKind::Shadowed,
                format!("{it} has no effect at {}, where {rule} outranks it.", rule.destination),
            )
        }));
    }
    if let Some((number, earlier)) = unreachable(rule.effect.permissions()) {
        faults.push((
            FindingKind::Void,
            format!(
                "In {rule}, permission {number} never decides: permission {earlier} matches first."
            ),
        ));
    }
    faults
}
