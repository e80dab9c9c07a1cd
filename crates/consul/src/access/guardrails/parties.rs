//! Chooses a finite set of services that represents every service that exists or could exist.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};
use palisade_access::guardrails::{Existence, Guardrail, Role};
use palisade_access::{TooComplex, glob_matches};

use super::members::{Directory, Member, future_name};
use crate::access::service::Origin;
use crate::access::{Mesh, Service, names};
use crate::mesh::intentions::SourceId;

const MAX_PARTIES: usize = 1_000_000;
const FUTURE_NAMESPACE: &str = "new-namespace";
/// Words to put in place of a `*` when making up a name, best first.
const FILLERS: [&str; 6] = ["new", "other", "unnamed-service", "x", "0", "_"];
/// A letter and a count, for a name that matches nothing by accident. No pattern has this letter,
/// and no name with dots is this long.
const UNHEARD_OF: (&str, usize) = ("\u{e000}", 256);

/// The services that exist, then made-up future ones, with the most natural examples first.
pub(super) fn all(
    versions: &[&Mesh],
    directory: &Directory,
    guardrails: &[Guardrail<Member>],
) -> Result<Vec<(Service, Existence)>> {
    let home = directory.home();
    let (mut anywhere, mut placed) = (BTreeSet::from(["*".to_owned()]), BTreeSet::new());
    for (selector, role) in guardrails.iter().flat_map(Guardrail::selectors) {
        match &selector.member {
            Member::Named(name) => {
                let service = name.beside(home);
                ensure!(
                    role == Role::Caller || service.origin() == home.origin(),
                    "{}: the intentions of `{}` are not in {}. Verify it with --partition, or against its own cluster.",
                    selector.place,
                    selector.text,
                    home.origin()
                );
                if name.is_roaming() {
                    anywhere.insert(service.id().name.clone());
                }
                placed.insert(service);
            }
            Member::Marked(marks) => _ = anywhere.insert(future_name(marks)),
            Member::WithoutMtls => {}
        }
    }
    let places = places(versions, directory, &placed);
    ensure!(
        places.len() * anywhere.len() <= MAX_PARTIES,
        "the patterns of the guardrails stand for more than {MAX_PARTIES} kinds of service; verify fewer at once"
    );
    placed.retain(|it| it.id().namespace != "*");
    let mut patterns: Vec<_> =
        places.iter().flat_map(|place| anywhere.iter().map(|name| place.renamed(name))).collect();
    patterns.extend(placed);

    let is_real = |it: &&Service| versions.iter().any(|mesh| !is_empty_group(mesh, it, home));
    let existing: Vec<_> = directory.services.iter().filter(is_real).cloned().collect();
    let sources = versions.iter().flat_map(|it| it.rules()).map(|it| &it.source.id().name);
    let namer = Namer {
        globs: patterns
            .iter()
            .map(|it| it.id().name.as_str())
            .filter(|it| it.contains('*'))
            .collect(),
        taken: existing.iter().chain(&patterns).map(|it| it.id().name.as_str()).collect(),
        loose: sources.map(String::as_str).filter(|it| names::is_loose(it)).collect(),
    };
    let fresh: std::collections::HashMap<_, _> =
        namer.globs.iter().map(|it| (*it, namer.fresh(it))).collect();
    let fill =
        |it: &Service| fresh.get(it.id().name.as_str()).map_or(it.clone(), |name| it.renamed(name));
    let mut future: Vec<_> = patterns.iter().map(fill).collect();
    for source in existing.iter().filter(|it| namer.loose.contains(it.id().name.as_str())) {
        future.extend(namer.lookalikes(&source.id().name)?.iter().map(|it| source.renamed(it)));
    }

    let mut seen = HashSet::new();
    let existing =
        existing.iter().cloned().chain([Service::outsider()]).map(|it| (it, Existence::Present));
    let all = existing.chain(future.into_iter().map(|it| (it, Existence::Future)));
    Ok(all.filter(|(it, _)| seen.insert(it.clone())).collect())
}

/// The wildcard service of each namespace that anything names, in any partition or peer. That of
/// the home namespace comes first.
fn places(versions: &[&Mesh], directory: &Directory, named: &BTreeSet<Service>) -> Vec<Service> {
    let home = directory.home();
    let mut places: BTreeSet<_> =
        directory.services.iter().chain(named).map(|it| it.renamed("*")).collect();
    for mesh in versions {
        for rule in mesh.rules() {
            let origins = mesh.entries.spell_out(&rule.source.origin(), &rule.destination);
            places.extend(origins.iter().map(|it| rule.source.renamed("*").moved_to(it)));
            places.insert(rule.destination.renamed("*"));
        }
        for exported in mesh.entries.services() {
            let consumers = mesh.entries.consumers(exported);
            places.extend(consumers.iter().map(|it| Service::at("", "", "*").moved_to(it)));
        }
    }
    let has_namespaces = versions.iter().any(|it| it.release.is_enterprise())
        || places.iter().any(|it| !it.id().namespace.is_empty() && it.origin() == home.origin());
    let within = |place: &Service, namespace: &str| {
        Service::new(SourceId { namespace: namespace.into(), ..place.id().clone() })
    };
    let mut concrete = BTreeSet::new();
    for place in places.iter().chain([home]) {
        let is_any_namespace = place.id().namespace == "*";
        concrete.insert(if is_any_namespace { within(place, "") } else { place.clone() });
        if is_any_namespace || has_namespaces {
            concrete.insert(within(place, FUTURE_NAMESPACE));
        }
    }
    concrete.retain(|it| it != home && versions.iter().any(|mesh| !is_empty_group(mesh, it, home)));
    [home.clone()].into_iter().chain(concrete).collect()
}

/// Whether the service is in a sameness group that has no members. Groups with known members have
/// been replaced by them, so a group that was read and is still here is empty.
fn is_empty_group(mesh: &Mesh, service: &Service, home: &Service) -> bool {
    matches!(service.origin(), Origin::Group(group) if mesh.entries.members(&group, home).is_ok())
}

/// Makes up the names of future services.
struct Namer<'a> {
    globs: BTreeSet<&'a str>,
    taken: BTreeSet<&'a str>,
    /// The sources whose names match others.
    loose: BTreeSet<&'a str>,
}

impl Namer<'_> {
    /// An unused name that matches `glob`, and no other glob or loose source unless every name of
    /// `glob` does.
    fn fresh(&self, glob: &str) -> String {
        let unheard_of = glob.replace('*', &UNHEARD_OF.0.repeat(UNHEARD_OF.1));
        let matches = |glob: &str, name: &str| {
            [glob_matches(glob, name), glob_matches(&glob.to_lowercase(), &name.to_lowercase())]
        };
        let is_general = |name: &String| {
            !self.taken.iter().any(|it| it.eq_ignore_ascii_case(name))
                && self.globs.iter().all(|it| matches(it, name) == matches(it, &unheard_of))
                && self
                    .loose
                    .iter()
                    .all(|it| names::resembles(it, name) == names::resembles(it, &unheard_of))
        };
        let plain = (glob == "*").then(|| "new-service".to_owned());
        let mut candidates = plain.into_iter().chain(FILLERS.map(|it| glob.replace('*', it)));
        candidates.find(is_general).unwrap_or_else(|| unheard_of.clone())
    }

    /// Example names that the loose `source` matches: one for each combination of globs and other
    /// sources that also match.
    fn lookalikes(&self, source: &str) -> Result<Vec<String>, TooComplex> {
        let mut sets = vec![names::of_source(source)];
        let may_meet = |other: &&&str| {
            !names::has_only_dots(source)
                || !names::has_only_dots(other)
                || names::overlap(source, other).is_some()
        };
        sets.extend(self.loose.iter().filter(may_meet).map(|it| names::of_source(it)));
        sets.extend(
            self.globs.iter().filter(|it| names::may_fit(source, it)).map(|it| names::of_glob(it)),
        );
        sets.extend(
            self.taken
                .iter()
                .filter(|it| names::resembles(source, it))
                .map(|it| names::exactly(it)),
        );
        let mut found = names::representatives(&sets)?;
        found.retain(|it| names::resembles(source, it) || !names::has_only_dots(source));
        Ok(found)
    }
}
