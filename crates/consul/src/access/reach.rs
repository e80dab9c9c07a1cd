//! Whether one service may call another, or which may, and why.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use palisade_access::guardrails::Role;
use palisade_access::reach::{Answer, Denials, Entry};
use palisade_access::{Outcome, Policy, Requests, glob_matches};
use palisade_model::closest;
use serde_json::json;

use super::entries::Kind;
use super::rule::Rule;
use super::service::Origin;
use super::verdict::DEFAULT_ALLOWS;
use super::{Action, Catalog, HttpRequest, Mesh, Service, http, names};
use crate::Consul;
use crate::mesh::intentions::SourceId;

/// A question with a pattern at both ends lists at most so many pairs.
const MAX_PAIRS: usize = 250_000;

pub struct Question {
    pub source: End,
    pub destination: End,
    pub request: HttpRequest,
    /// Overrides the server's default policy.
    pub default_policy: Option<Action>,
    pub denials: Denials,
}

/// A service, or with `*` in its name a pattern.
pub struct End {
    service: Service,
    /// It names no namespace, partition or peer. A pattern then matches in all of them.
    is_bare: bool,
}

/// An answer, with the intentions that it rests on.
pub struct Reply {
    pub answer: Answer,
    /// The intention that decides. For a pattern, a line for each path that is not denied.
    pub decided_by: Vec<String>,
    pub shadowed: Vec<String>,
    /// For each name that is probably misspelt, a sentence that says so.
    pub misspellings: Vec<String>,
}

impl End {
    /// Parses a name as a user types it. The namespace and partition default to those of `home`.
    pub fn parse(text: &str, home: &Service) -> Result<Self> {
        let id = SourceId::parse(text)?;
        let is_bare = id == SourceId { name: id.name.clone(), ..SourceId::default() };
        Ok(Self { service: Service::beside(id, home), is_bare })
    }

    fn is_pattern(&self) -> bool {
        self.service.id().name.contains('*')
    }

    /// The services among `known` that this end matches, plus a wildcard for all services that
    /// nothing names.
    fn parties(
        &self,
        known: impl Iterator<Item = Service>,
        role: Role,
    ) -> Result<BTreeSet<Service>> {
        if !self.is_pattern() {
            return Ok([self.service.clone()].into());
        }
        let SourceId { name: glob, namespace, .. } = self.service.id();
        let is_in_place = |it: &Service| {
            self.is_bare
                || (it.origin() == self.service.origin()
                    && (namespace == "*"
                        || it.id().namespace == *namespace
                        || it.id().namespace == "*"))
        };
        let mut parties = BTreeSet::from([self.service.renamed("*")]);
        for service in known.filter(is_in_place).collect::<BTreeSet<_>>() {
            let name = &service.id().name;
            // A callee's name ignores case, and a caller's does not.
            let is_match = match role {
                Role::Caller => glob_matches(glob, name),
                Role::Callee => glob_matches(&glob.to_lowercase(), &name.to_lowercase()),
            };
            if service.is_wildcard() || is_match {
                parties.insert(service);
            } else if role == Role::Caller && service.is_loose() {
                let others =
                    names::representatives(&[names::of_source(name), names::of_glob(glob)])?;
                let is_both = |it: &&String| glob_matches(glob, it) && names::resembles(name, it);
                parties.extend(others.iter().find(is_both).map(|it| service.renamed(it)));
            }
        }
        Ok(parties)
    }

    fn name_of(&self, party: &Service) -> String {
        if !party.is_wildcard() {
            return party.to_string();
        }
        format!("{} (any other)", party.renamed(&self.service.id().name))
    }
}

impl Question {
    pub fn ask(&self, consul: &Consul) -> Result<Reply> {
        let destination = &self.destination.service;
        let mut mesh = if self.destination.is_pattern() {
            Mesh::load(consul, std::slice::from_ref(destination))?
        } else {
            Mesh::around(consul, destination)?
        };
        mesh.default_policy = self.default_policy.or(mesh.default_policy);
        let has_pattern = self.source.is_pattern() || self.destination.is_pattern();
        let unnamed_ends = self.unnamed_ends(&mesh);
        let mut catalog = BTreeSet::new();
        if has_pattern || !unnamed_ends.is_empty() {
            catalog = Catalog::read(consul, &destination.renamed("*"), &mesh)
                .map(|it| it.services)
                .unwrap_or_default();
        }
        let mut reply = if has_pattern { self.list(&mesh, &catalog)? } else { self.judge(&mesh) };

        let unnamed_ends: Vec<_> =
            unnamed_ends.into_iter().filter(|it| !catalog.contains(it)).collect();
        if !unnamed_ends.is_empty() {
            let everything =
                Mesh::load(consul, std::slice::from_ref(destination)).unwrap_or_default();
            catalog.extend(
                everything.rules().flat_map(|it| [it.source.clone(), it.destination.clone()]),
            );
        }
        for unnamed in unnamed_ends.into_iter().filter(|it| !catalog.contains(it)) {
            let names =
                catalog.iter().filter(|it| !it.is_wildcard()).map(|it| it.id().name.as_str());
            let unknown =
                format!("{:?} is neither in the catalog nor in an intention", unnamed.to_string());
            match closest(&unnamed.id().name, names).filter(|it| *it != unnamed.id().name) {
                Some(name) => reply.misspellings.push(format!("{unknown}; did you mean {name:?}?")),
                None => reply.answer.notes.push(format!("{unknown}.")),
            }
        }
        reply.answer.notes.extend(reply.misspellings.iter().cloned());
        Ok(reply)
    }

    /// The ends that are single services, and that no intention of `mesh` names.
    fn unnamed_ends(&self, mesh: &Mesh) -> Vec<&Service> {
        let is_named = |service: &Service| {
            mesh.rules()
                .any(|it| it.source == *service || it.destination.folded() == service.folded())
        };
        let single = [&self.source, &self.destination].into_iter().filter(|it| !it.is_pattern());
        single.map(|it| &it.service).filter(|it| !is_named(it)).collect()
    }

    fn allowed(&self, mesh: &Mesh, source: &Service, destination: &Service) -> Requests {
        let narrowed = mesh.narrow(&mesh.allowed(source, destination), &self.request, destination);
        narrowed.unwrap_or_else(|_| {
            Requests::doubt("the rules allow it, which was too complex to work out")
        })
    }

    pub(super) fn list(&self, mesh: &Mesh, catalog: &BTreeSet<Service>) -> Result<Reply> {
        let callees =
            mesh.rules().map(|it| &it.destination).chain(mesh.entries.services()).chain(catalog);
        let destinations = self.destination.parties(callees.cloned(), Role::Callee)?;
        let mut callers: Vec<_> = catalog.iter().cloned().collect();
        for rule in mesh.rules() {
            let origins = mesh.entries.spell_out(&rule.source.origin(), &rule.destination);
            callers.extend(origins.iter().map(|it| rule.source.moved_to(it)));
        }
        for origin in destinations.iter().flat_map(|it| mesh.entries.consumers(it)) {
            callers.push(Service::at("", "", "*").moved_to(&origin));
        }
        let sources = self.source.parties(callers.into_iter(), Role::Caller)?;
        ensure!(
            sources.len() * destinations.len() <= MAX_PAIRS,
            "the patterns stand for more than {MAX_PAIRS} pairs; narrow one, or use `palisade map`"
        );
        let (mut entries, mut decided_by) = (Vec::new(), Vec::new());
        let outsider = Service::outsider();
        for destination in &destinations {
            let takes_outsiders = mesh.allowed(&outsider, destination) != Requests::none();
            for source in sources.iter().chain(takes_outsiders.then_some(&outsider)) {
                let verdict =
                    mesh.verdict(source, destination, self.allowed(mesh, source, destination));
                let entry = Entry::new(
                    self.source.name_of(source),
                    self.destination.name_of(destination),
                    verdict,
                );
                if entry.outcome != Outcome::Denied {
                    decided_by.push(format!(
                        "{} => {}: {}",
                        entry.source, entry.destination, entry.reason
                    ));
                }
                entries.push(entry);
            }
        }
        let [source, destination] =
            [&self.source, &self.destination].map(|it| it.service.to_string());
        let mut answer = Answer::listing(&source, &destination, entries, self.denials);
        answer.json["default_policy"] = json!(mesh.default_policy);
        if self.destination.is_pattern() && mesh.is_partial() {
            answer
                .notes
                .push("The token may not read all intentions, so the view is partial.".into());
        }
        Ok(Reply { answer, decided_by, shadowed: Vec::new(), misspellings: Vec::new() })
    }

    pub(super) fn judge(&self, mesh: &Mesh) -> Reply {
        let (source, destination) = (&self.source.service, &self.destination.service);
        let by_intentions = self.allowed(mesh, source, destination);
        let is_permissive = mesh.entries.is_permissive(destination);
        let allowed = by_intentions.or(&is_permissive.and(&http::without_mtls()));
        let outcome = Outcome::of(&allowed, &mesh.requests());
        let rules = mesh.matching(source, destination);
        let (intention, shadowed) =
            rules.split_first().map_or((None, &[][..]), |(first, rest)| (Some(*first), rest));
        let permission = intention.and_then(|it| self.deciding_permission(mesh, it));

        let mut lines = self.reasons(mesh, intention, permission);
        let also_followed = mesh.also_followed(source, destination);
        for rule in shadowed {
            let is_also_followed = rule.is_among(&also_followed);
            lines.push(format!(
                "{} {}",
                if is_also_followed { "Envoy also follows" } else { "shadows   " },
                cite(rule)
            ));
        }
        if is_permissive == Requests::all() && outcome != Outcome::Allowed {
            lines.push(format!("{destination} is in permissive mode, so a connection without mTLS passes in any case"));
        }
        let mut notes = Vec::new();
        if outcome == Outcome::Unknown {
            let doubts = allowed.doubts();
            lines.extend(doubts.iter().map(|it| format!("it depends on whether {it}")));
            if doubts.contains(DEFAULT_ALLOWS) {
                notes.push(
                    "The default policy could not be read for certain; give --default-policy."
                        .into(),
                );
            }
        }
        let is_unexported = source.origin() != destination.origin()
            && mesh.entries.get(&Kind::Exports.of(destination)).is_ok()
            && !mesh.entries.consumers(destination).contains(&source.origin());
        if is_unexported && outcome != Outcome::Denied {
            notes.push(format!(
                "The call also needs {destination} to be exported to {}, which it is not.",
                source.origin()
            ));
        }
        let is_unresolved = |rule: &&&Rule| matches!(rule.source.origin(), Origin::Group(group) if mesh.entries.members(&group, destination).is_err());
        let json = json!({
            "source": source, "destination": destination, "outcome": outcome.key(),
            "intention": intention, "permission": permission, "shadowed": shadowed,
            "default_policy": mesh.default_policy,
            "unresolved": rules.iter().filter(is_unresolved).collect::<Vec<_>>(),
            "depends_on": if outcome == Outcome::Unknown { allowed.doubts() } else { BTreeSet::new() },
        });
        let word = match outcome {
            Outcome::Allowed => "Allowed",
            Outcome::Denied => "Denied",
            Outcome::Partial => "Depends on the request",
            Outcome::Unknown => "It depends",
        };
        let lines = lines.iter().map(|line| format!("  {line}")).collect();
        Reply {
            answer: Answer {
                outcome,
                word,
                subject: format!("{source} => {destination}"),
                lines,
                json,
                notes,
            },
            decided_by: vec![intention.map_or("the default policy".into(), ToString::to_string)],
            shadowed: shadowed.iter().map(ToString::to_string).collect(),
            misspellings: Vec::new(),
        }
    }

    /// The number, from 1, of the permission that is sure to be the first that matches.
    fn deciding_permission(&self, mesh: &Mesh, rule: &Rule) -> Option<usize> {
        for (number, clause) in (1..).zip(rule.effect.clauses()) {
            let matches =
                mesh.narrow(&clause.matches, &self.request, &self.destination.service).ok()?;
            if matches != Requests::none() {
                return (matches == Requests::all()).then_some(number);
            }
        }
        None
    }

    fn reasons(
        &self,
        mesh: &Mesh,
        intention: Option<&Rule>,
        permission: Option<usize>,
    ) -> Vec<String> {
        let default = mesh.default_policy.map_or("not known", Action::word);
        let Some(rule) = intention else {
            return vec![format!("no intention matches, and the default policy is {default}")];
        };
        let mut lines = vec![format!("decided by {}", cite(rule))];
        for (number, clause) in (1..).zip(rule.effect.clauses()) {
            let mark = if permission == Some(number) { "  <- matches" } else { "" };
            lines.push(format!("  {number}. {}{mark}", clause.words));
        }
        if !rule.effect.clauses().is_empty() && permission.is_none() {
            lines.push(format!("  any other request gets the default policy, {default}"));
        }
        if !rule.source.is_wildcard() && rule.source.id().name != self.source.service.id().name {
            lines.push(format!("  Envoy reads the name {} as a regular expression", rule.source));
        }
        if mesh.asks_for_token(rule) {
            lines.push(format!(
                "  an HTTP request without the entry's JWT gets the default policy, {default}"
            ));
        }
        lines
    }
}

fn cite(rule: &Rule) -> String {
    match rule.description.as_str() {
        "" => format!("{rule}, precedence {}", rule.precedence()),
        description => format!("{rule}, precedence {}: {description}", rule.precedence()),
    }
}
