//! The ways in which a guardrail names services, and which services each of them matches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};
use palisade_access::glob_matches;
use palisade_access::guardrails::{Extent, Gap, Membership, Presence, Role, Roster};
use palisade_model::closest;

use crate::access::{Mesh, Service};
use crate::mesh::intentions::SourceId;

#[derive(Clone)]
pub enum Member {
    Named(Name),
    /// The services that have all of these in the catalog.
    Marked(BTreeSet<Mark>),
    /// Whoever connects without a certificate of the mesh.
    WithoutMtls,
}

/// A service, or with `*` in its name a pattern.
#[derive(Clone)]
pub struct Name {
    id: SourceId,
    /// The name in lower case, for matching callees. Consul ignores the case of a callee's name.
    folded: String,
    is_glob: bool,
    /// It names no namespace, partition or peer.
    is_bare: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Tag(String),
    Meta { key: String, value: String },
}

/// The services that exist, and what the catalog says of them.
#[derive(Clone)]
pub struct Directory {
    home: Service,
    /// Those in the catalog or in a config entry.
    pub(in crate::access) services: BTreeSet<Service>,
    /// Each service's marks. One that the plan may remove counts only under [`Extent::Widest`].
    pub(super) marks: HashMap<Service, BTreeMap<Mark, Extent>>,
    /// Why some marks may be missing.
    pub(in crate::access) gaps: Vec<Gap>,
}

impl Member {
    /// Reads a name or a pattern as `reach` takes it.
    pub fn parse(text: &str) -> Result<Self> {
        let id = SourceId::parse(text)?;
        ensure!(id.sameness_group.is_empty(), "name the peers or partitions of the sameness group");
        ensure!(
            (id.namespace == "*" || !id.namespace.contains('*'))
                && !id.partition.contains('*')
                && !id.peer.contains('*'),
            "a * may stand in a service's name, or for a whole namespace"
        );
        Ok(Self::Named(Name {
            folded: id.name.to_lowercase(),
            is_glob: id.name.contains('*'),
            is_bare: id == SourceId { name: id.name.clone(), ..SourceId::default() },
            id,
        }))
    }

    /// The one service that it names, if it names one.
    pub(super) fn service(&self, home: &Service) -> Option<Service> {
        match self {
            Self::Named(name) if !name.is_glob && name.id.namespace != "*" => {
                Some(name.beside(home))
            }
            _ => None,
        }
    }
}

impl Name {
    pub(super) fn beside(&self, home: &Service) -> Service {
        Service::beside(self.id.clone(), home)
    }

    /// Whether it can mean services in other namespaces than its own.
    pub(super) fn is_roaming(&self) -> bool {
        (self.is_bare && self.is_glob) || self.id.namespace == "*"
    }

    fn covers(&self, party: &Service, home: &Service, role: Role, extent: Extent) -> bool {
        let name = &party.id().name;
        let is_match = match role {
            Role::Caller if self.is_glob => glob_matches(&self.id.name, name),
            Role::Caller => self.id.name == *name,
            Role::Callee if self.is_glob => glob_matches(&self.folded, &party.folded().id().name),
            Role::Callee if name.is_ascii() => self.folded.eq_ignore_ascii_case(name),
            Role::Callee => self.folded == name.to_lowercase(),
        };
        if !is_match {
            return false;
        }
        let matches_in_any_place = self.is_bare && self.is_glob && extent == Extent::Widest;
        if matches_in_any_place {
            return true;
        }
        let place = self.beside(home);
        place.origin() == party.origin()
            && ["*", &party.id().namespace].contains(&place.id().namespace.as_str())
    }
}

/// A made-up name for a future service that has these marks.
pub(super) fn future_name(marks: &BTreeSet<Mark>) -> String {
    let word = |mark: &Mark| match mark {
        Mark::Tag(tag) => format!("-{tag}"),
        Mark::Meta { key, value } => format!("-{key}-{value}"),
    };
    let words: String = marks.iter().map(word).collect();
    format!("new-service{}", words.replace(['*', '/'], "-"))
}

impl Directory {
    /// A name without a namespace is in that of `home`.
    pub fn new(home: Service, services: BTreeSet<Service>) -> Self {
        Self { home, services, marks: HashMap::new(), gaps: Vec::new() }
    }

    pub(in crate::access) fn home(&self) -> &Service {
        &self.home
    }

    /// Adds the services that a mesh names.
    pub(super) fn learn_of(&mut self, mesh: &Mesh) {
        let mut named: Vec<_> = mesh.entries.services().into_iter().cloned().collect();
        for rule in mesh.rules() {
            let origins = mesh.entries.spell_out(&rule.source.origin(), &rule.destination);
            named.extend(origins.iter().map(|it| rule.source.moved_to(it)));
            named.push(rule.destination.clone());
        }
        self.services.extend(named.into_iter().filter(|it| !it.is_wildcard()));
    }

    fn has_marks(&self, service: &Service, marks: &BTreeSet<Mark>, extent: Extent) -> bool {
        let counts = |it: &Extent| extent == Extent::Widest || *it == Extent::Narrowest;
        let own = self.marks.get(&service.folded());
        own.is_some_and(|own| marks.iter().all(|it| own.get(it).is_some_and(counts)))
    }
}

impl Roster for Directory {
    type Party = Service;
    type Member = Member;

    fn membership(
        &self,
        member: &Member,
        party: &Service,
        role: Role,
        extent: Extent,
    ) -> Membership {
        Membership::of(match member {
            Member::WithoutMtls => party.is_outsider(),
            // Any caller can connect without its certificate, so any caller may be the outsider.
            _ if party.is_outsider() => role == Role::Caller && extent == Extent::Widest,
            Member::Named(name) => name.covers(party, &self.home, role, extent),
            Member::Marked(marks) => {
                let name = &party.id().name;
                let is_future = name.starts_with("new-service") && *name == future_name(marks);
                self.has_marks(party, marks, extent) || (is_future && extent == Extent::Widest)
            }
        })
    }

    fn presence(&self, member: &Member) -> Presence {
        let is_member = |it: &Service| {
            self.membership(member, it, Role::Callee, Extent::Widest) == Membership::In
        };
        match member {
            Member::WithoutMtls => Presence::Present,
            Member::Named(name) if name.folded == "*" => Presence::Present,
            _ if member.service(&self.home).is_some_and(|it| self.services.contains(&it)) => {
                Presence::Present
            }
            _ if self.services.iter().any(is_member) => Presence::Present,
            Member::Named(name) if !name.is_glob => {
                let names = self.services.iter().map(|it| it.id().name.as_str());
                let nearest = closest(&name.id.name, names);
                let nearest =
                    self.services.iter().find(|it| Some(it.id().name.as_str()) == nearest);
                Presence::Absent(nearest.map(ToString::to_string))
            }
            _ => Presence::Absent(None),
        }
    }

    fn objects(&self, party: &Service) -> Vec<String> {
        vec![marks_key(party)]
    }
}

/// The key under which a review records which resources changed a service's marks.
pub(super) fn marks_key(service: &Service) -> String {
    format!("catalog/{}", service.folded())
}
