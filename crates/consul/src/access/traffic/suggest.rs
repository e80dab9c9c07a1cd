//! Suggests the narrowest intentions that keep the recorded calls working under a default policy of
//! deny.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use palisade_access::guardrails::Guardrail;
use palisade_access::traffic::{
    Access, Advice, Declared, Evidence, Kept, Located, Need, Observed, Traffic, may_hold_any,
};
use palisade_access::{Policy, Requests};

use super::PathMatch;
use crate::Consul;
use crate::access::rule::Rule;
use crate::access::{Action, Directory, Member, Mesh, Scene, Service, names, with_methods};
use crate::mesh::entry::METHODS;
use crate::mesh::intentions::SourceId;

pub struct Wishes<'a> {
    pub detail: Detail,
    pub declared: Declared,
    pub guardrails: &'a [Guardrail<Member>],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Permissions only where a plain allow would open what is denied or forbidden.
    Pairs,
    Requests,
}

pub struct SuggestedIntention {
    pub source: SourceId,
    pub destination: SourceId,
    /// The methods to allow on each path; an empty set means any method. With no paths, the
    /// intention is a plain allow.
    pub permissions: BTreeMap<PathMatch, BTreeSet<String>>,
    /// End with a permission that denies all other requests. This intention outranks a wildcard, so
    /// what the wildcard denied would otherwise fall to the default policy.
    pub denies_the_rest: bool,
}

/// One caller and one callee, of whose calls some need a grant.
struct Pair<'a> {
    source: &'a Service,
    destination: &'a Service,
    calls: Vec<&'a Kept<'a, Service>>,
    /// What today's intentions deny or a guardrail forbids.
    off_limits: Requests,
    refused: Requests,
}

impl Scene {
    /// Fails unless all intentions and the default policy are known: a deny that was missed would be overridden.
    pub fn read_whole(
        consul: &Consul,
        default_policy: Option<Action>,
        guardrails: &[Guardrail<Member>],
    ) -> Result<Self> {
        let mut mesh = Mesh::load(consul, &[Service::home(consul)?])?;
        mesh.default_policy = default_policy.or(mesh.default_policy);
        ensure!(
            !mesh.is_partial(),
            "the token may not read all intentions, so a suggestion could override a deny; it needs \
             service_prefix \"\" {{ policy = \"read\" intentions = \"read\" }}"
        );
        ensure!(
            mesh.default_policy.is_some(),
            "Consul's default policy could not be read; give today's with --default-policy"
        );
        let directory = Directory::read(consul, &mesh, guardrails)?;
        if let Some(gap) = directory.gaps.first() {
            bail!("the guardrails cannot be checked: {}", gap.cause);
        }
        Ok(Self { mesh, directory })
    }

    pub fn suggest(
        &self,
        evidence: &Evidence,
        wishes: &Wishes,
        advice: &mut Advice,
    ) -> Vec<SuggestedIntention> {
        let Self { mesh, directory } = self;
        let mut traffic = Traffic::of(mesh, evidence);
        let is_here =
            |it: &Observed<Service>| it.at.destination.origin() == directory.home().origin();
        let (here, elsewhere) = std::mem::take(&mut traffic.calls).into_iter().partition(is_here);
        traffic.calls = here;
        for call in &elsewhere {
            let reason = "the callee is in another partition; name it with --partition";
            advice.not_judged.push(traffic.report(call, reason));
        }
        advice.weigh(mesh, &traffic, directory.services.iter().cloned());

        let strict = Mesh { default_policy: Some(Action::Deny), ..mesh.clone() };
        let access = |at: &Located<Service>| Access {
            today: mesh.allowed(&at.source, &at.destination),
            under_default_deny: strict.allowed(&at.source, &at.destination),
        };
        let kept = advice.sort_out(&traffic, access, wishes.guardrails, directory, wishes.declared);
        let pairs = self.pairs(&kept, &traffic, wishes.guardrails);
        pairs.iter().filter_map(|it| self.grant(it, wishes.detail, &traffic, advice)).collect()
    }

    fn pairs<'a>(
        &self,
        kept: &'a [Kept<'a, Service>],
        traffic: &Traffic<Service>,
        guardrails: &[Guardrail<Member>],
    ) -> Vec<Pair<'a>> {
        let key = |at: &Located<Service>| (at.source.clone(), at.destination.folded());
        let mut pairs = BTreeMap::new();
        for Kept { call, .. } in kept.iter().filter(|it| it.need == Need::Grant) {
            let Located { source, destination, .. } = &call.at;
            pairs.entry(key(&call.at)).or_insert_with(|| {
                let forbidden =
                    guardrails.iter().map(|it| it.forbids(&self.directory, source, destination));
                let denied = self.mesh.allowed(source, destination).complement();
                let off_limits = Requests::union_of(forbidden).or(&denied);
                Pair {
                    source,
                    destination,
                    calls: Vec::new(),
                    off_limits,
                    refused: Requests::none(),
                }
            });
        }
        for it in kept {
            if let Some(pair) = pairs.get_mut(&key(&it.call.at)) {
                pair.calls.push(it);
            }
        }
        for call in traffic.calls.iter().filter(|it| it.seen.was_refused()) {
            if let Some(pair) = pairs.get_mut(&key(&call.at)) {
                pair.refused = pair.refused.or(&call.at.requests);
            }
        }
        pairs.into_values().collect()
    }

    fn grant(
        &self,
        pair: &Pair,
        detail: Detail,
        traffic: &Traffic<Service>,
        advice: &mut Advice,
    ) -> Option<SuggestedIntention> {
        let Pair { source, destination, .. } = *pair;
        let wanted = || pair.calls.iter().filter(|it| it.need == Need::Grant).map(|it| it.call);
        let rules = self.mesh.matching(source, destination);
        let is_own =
            |it: &&&Rule| it.source == *source && it.destination.folded() == destination.folded();
        if let Some(rule) = rules.iter().find(is_own) {
            for call in wanted() {
                let remedy = match pair.permission(call) {
                    Some((path, method)) => format!("allow {}", describe(&path, method)),
                    None => "an allow for what the caller needs".into(),
                };
                let reason =
                    format!("{rule} exists and leaves this to the default; add to it: {remedy}");
                advice.set_aside.push(traffic.report(call, reason));
            }
            return None;
        }
        if source.is_loose() && !names::has_only_dots(&source.id().name) {
            let reason = "Envoy would read the caller's name as a regular expression";
            advice.set_aside.extend(wanted().map(|it| traffic.report(it, reason)));
            return None;
        }
        if source.is_loose() {
            advice.notes.push(format!("Envoy may take a dot in {source} for any character."));
        }

        let mut intention = SuggestedIntention {
            source: source.id().clone(),
            destination: destination.id().clone(),
            permissions: BTreeMap::new(),
            denies_the_rest: false,
        };
        let has_paths = wanted().any(|it| it.seen.call.path.is_some());
        let can_be_narrow = has_paths && self.mesh.speaks_http(destination);
        let is_to_be_narrow = detail == Detail::Requests && can_be_narrow;
        if !is_to_be_narrow && !may_hold_any(&pair.off_limits) {
            advice.granted.extend(wanted().map(|it| traffic.report(it, "allow")));
            return Some(intention);
        }
        let mut permissions = BTreeSet::new();
        for Kept { call, .. } in &pair.calls {
            let permission = if can_be_narrow { pair.permission(call) } else { None };
            match permission {
                Some((path, method)) => {
                    let reason = format!("allow {}", describe(&path, method));
                    advice.granted.push(traffic.report(call, reason));
                    permissions.insert((path, method));
                }
                None if can_be_narrow && call.seen.call.path.is_none() => {
                    let reason =
                        "no log has the paths of these calls, so the permissions may miss some";
                    advice.set_aside.push(traffic.report(call, reason));
                }
                None => {
                    let reason =
                        "a grant would also open what an intention denies or a guardrail forbids";
                    advice.set_aside.push(traffic.report(call, reason));
                }
            }
        }
        intention.permissions = by_path(&permissions);
        intention.denies_the_rest = !rules.is_empty();
        if intention.denies_the_rest && !permissions.is_empty() {
            advice.notes.push(format!(
                "{source} => {destination} outranks a wildcard, so it refuses other requests as soon as it is applied."
            ));
        }
        (!permissions.is_empty()).then_some(intention)
    }
}

impl Pair<'_> {
    /// The widest permission that allows the call without opening anything that is off limits.
    fn permission<'a>(&self, call: &'a Observed<Service>) -> Option<(PathMatch, Option<&'a str>)> {
        let path = call.seen.call.path.as_deref()?;
        let method = call.seen.call.method.as_deref().filter(|it| METHODS.contains(it));
        let methods = method.map_or_else(Requests::all, |it| with_methods(&[it.to_owned()]));
        let candidates = [
            (PathMatch::roomy(path), self.off_limits.or(&self.refused)),
            (PathMatch::tight(path), self.off_limits.clone()),
        ];
        let is_safe = |(path, barred): &(PathMatch, Requests)| {
            !may_hold_any(&barred.and(&methods).and(&path.requests()))
        };
        candidates.into_iter().find(is_safe).map(|(path, _)| (path, method))
    }
}

fn describe(path: &PathMatch, method: Option<&str>) -> String {
    format!("{} with {path}", method.unwrap_or("any method"))
}

/// Groups the methods by path, and leaves out what a wider permission covers.
fn by_path(all: &BTreeSet<(PathMatch, Option<&str>)>) -> BTreeMap<PathMatch, BTreeSet<String>> {
    let mut methods = BTreeMap::<_, BTreeSet<String>>::new();
    for (path, method) in all {
        let is_covered = all.iter().any(|(wider, its_method)| {
            let takes_any_method = its_method.is_none() && method.is_some();
            (wider.covers(path) && (takes_any_method || its_method == method))
                || (wider == path && takes_any_method)
        });
        if !is_covered {
            methods.entry(path.clone()).or_default().extend(method.map(String::from));
        }
    }
    methods
}
