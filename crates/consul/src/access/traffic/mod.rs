//! Recorded calls as requests between services, and the intentions that none of them used.

mod permissions;
mod suggest;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;
use palisade_access::Requests;
use palisade_access::map::Map;
use palisade_access::review::{Part, Review, System};
use palisade_access::traffic::{
    Call, Evidence, IdleGrant, Located, Observable, Platform, Source, SourceKind, Traffic,
};

pub use permissions::PathMatch;
pub use suggest::{Detail, SuggestedIntention, Wishes};

use super::rule::Rule;
use super::{Action, ConsulSystem, Mesh, Service, with_methods};
use crate::mesh::intentions::SourceId;

impl Observable for Mesh {
    const PLATFORM: Platform = Platform::Consul;

    fn locator(&self) -> impl Fn(&Call) -> Result<Located<Service>, &'static str> {
        locate
    }

    fn can_report(&self, party: &Service) -> bool {
        !party.is_wildcard() && !party.is_outsider() && !party.id().is_remote()
    }

    fn idle_grants(&self, traffic: &Traffic<Service>) -> Vec<IdleGrant> {
        let mut used = BTreeSet::new();
        let passing = traffic.calls.iter().filter(|it| it.seen.may_have_passed());
        for (source, destination) in
            BTreeSet::from_iter(passing.map(|it| (&it.at.source, &it.at.destination)))
        {
            used.extend(self.matching(source, destination).first().map(|it| it.key()));
            used.extend(self.also_followed(source, destination).iter().map(|it| it.key()));
        }
        let witnessed = traffic.witnessed();
        let is_grant = |rule: &&Rule| rule.effect.exceptions(Action::Deny) != Requests::none();
        let idle = |rule: &Rule| {
            let ends = [&rule.source, &rule.destination].map(ToString::to_string);
            // A caller that was never seen may be a job that has not run.
            let is_caller_known = rule.source.is_wildcard() || witnessed.contains(&ends[0]);
            let sources = traffic.sources.iter();
            let sources = sources.filter(|it| is_caller_known && self.would_show(it, rule, &ends));
            let evidence = sources.map(|it| it.title()).collect();
            IdleGrant { grant: rule.to_string(), evidence, ends: ends.map(|it| vec![it]) }
        };
        self.rules().filter(is_grant).filter(|it| !used.contains(&it.key())).map(idle).collect()
    }
}

impl Mesh {
    /// Whether this source of traffic would have recorded a call that used `rule`.
    fn would_show(&self, source: &Source, rule: &Rule, [caller, callee]: &[String; 2]) -> bool {
        let sees_open_connections = match source.kind {
            SourceKind::Declared => return false,
            SourceKind::Log => false,
            SourceKind::Metrics | SourceKind::Flows => true,
        };
        let is_watched =
            source.all_calls_from.contains(caller) || source.all_calls_to.contains(callee);
        !source.cut && is_watched && (sees_open_connections || self.speaks_http(&rule.destination))
    }

    fn speaks_http(&self, service: &Service) -> bool {
        let is_http = self.entries.is_http(service);
        !service.is_wildcard()
            && (is_http == Requests::all()
                || self.destinations.get(&service.folded()).is_some_and(|entry| {
                    // Consul accepts permissions only for a service that speaks HTTP.
                    entry.rules().any(|it| !it.effect.clauses().is_empty())
                }))
    }
}

impl ConsulSystem {
    /// Judges the traffic on the mesh as `part` leaves it.
    pub fn mark_traffic(&self, map: &mut Map, part: &Part, evidence: &Evidence) -> Result<()> {
        let mesh = match self.forecast(&part.block, &part.resources, &mut Review::default())? {
            Some(forecast) => forecast.after,
            None => {
                let consul = self.connect_to_mesh(&part.block)?;
                self.read_from(&consul, &[], &mut Review::default())?.mesh
            }
        };
        map.mark_traffic(&mesh, evidence);
        Ok(())
    }
}

fn locate(call: &Call) -> Result<Located<Service>, &'static str> {
    let service = |text: &str| match SourceId::parse(text) {
        Ok(id) if id.sameness_group.is_empty() && !id.to_string().contains('*') => {
            Ok(Service::new(id))
        }
        _ => Err("an end is not the name of one service"),
    };
    let (source, destination) = (service(&call.from)?, service(&call.to)?);
    if destination.id().is_remote() {
        return Err("the peer's own intentions decide");
    }
    if source.id().peer.ends_with(".consul") {
        return Err("the peer is known only by its trust domain; put its name in the traffic file");
    }
    let method = call.method.as_ref().map(|it| with_methods(std::slice::from_ref(it)));
    let path = call.path.as_deref().map(|it| PathMatch::tight(it).requests());
    let requests = Requests::intersection_of(method.into_iter().chain(path));
    let names = [&source, &destination].map(ToString::to_string);
    Ok(Located { source, destination, names, requests })
}
