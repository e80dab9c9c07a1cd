//! Groups callers and callees that are treated alike into classes. Otherwise many intentions of the
//! forms `a => *` and `* => b` would need a path for every pair of `a` and `b`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use palisade_access::{Class, Path, Policy, Requests, TooManyPaths};

use super::rule::Effect;
use super::service::Origin;
use super::{Mesh, Service, names};

pub(super) const MAX_PATHS: usize = 1_000_000;
/// The most pairs of [loose](names::is_loose) sources to compare. A mesh with more is refused as
/// too large.
const MAX_LOOSE_PAIRS: usize = 5_000_000;

/// The callers that every service of a namespace inherits from the entries for the destination `*`.
struct Inherited {
    all: BTreeSet<Service>,
    /// The same callers, grouped so that the wildcard entries treat each class alike.
    classes: Vec<Arc<Class<Service>>>,
}

/// Everything that decides how a destination treats the callers that its own entry does not name.
/// Destinations that are equal in this share one class.
#[derive(PartialEq, Eq, Hash)]
struct DestinationKind {
    wildcard: Service,
    /// The inherited callers that its own entry names too.
    exceptions: Vec<Service>,
    /// The wildcard callers that it may treat differently from one another.
    wildcard_callers: BTreeSet<Service>,
    /// Its settings in each version of the mesh.
    settings: Vec<Settings>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Settings {
    wildcard_rules: Vec<(Service, Effect)>,
    token: Option<Requests>,
    is_http: Requests,
    without_mtls: Requests,
    consumers: BTreeSet<Origin>,
    /// Set to keep the destination in a class of its own.
    itself: Option<Service>,
}

pub(super) fn paths(versions: &[&Mesh]) -> Result<Vec<Path<Service>>, TooManyPaths> {
    let mut paths = Vec::new();
    let mut inherited = BTreeMap::new();
    let mut kinds = Groups::default();
    for destination in destinations(versions) {
        let wildcard = destination.renamed("*");
        let inherited =
            inherited.entry(wildcard.clone()).or_insert_with(|| inherit(versions, &wildcard));
        let own = if destination.is_wildcard() {
            BTreeSet::new()
        } else {
            callers(versions, &destination, Lookup::OwnEntry)
        };
        let (mut wildcard_callers, mut named): (BTreeSet<_>, BTreeSet<_>) =
            own.into_iter().partition(Service::is_wildcard);
        named.extend(lookalikes(&named, &inherited.all, &destination)?);
        for mesh in versions {
            let consumers = mesh.entries.consumers(&destination);
            wildcard_callers
                .extend(consumers.iter().map(|origin| Service::at("", "", "*").moved_to(origin)));
        }
        wildcard_callers.extend([wildcard.clone(), Service::outsider()]);

        let alone = Class::of(vec![destination.clone()]);
        paths.extend(
            named.iter().filter_map(|it| Path::between(&Class::of(vec![it.clone()]), &alone)),
        );
        let exceptions = named.into_iter().filter(|it| inherited.all.contains(it)).collect();
        let settings = versions.iter().map(|mesh| settings(mesh, &destination)).collect();
        let kind = DestinationKind { wildcard, exceptions, wildcard_callers, settings };
        kinds.add(kind, destination);
    }
    for (kind, members) in kinds.into_ordered() {
        let destinations = Class::of(members);
        let Some(inherited) = inherited.get(&kind.wildcard) else { continue };
        let wildcard_callers =
            kind.wildcard_callers.iter().filter(|it| !inherited.all.contains(it));
        let wildcard_callers = wildcard_callers.map(|it| Class::of(vec![it.clone()]));
        let others = inherited.classes.iter().map(|class| without(class, &kind.exceptions));
        paths.extend(
            wildcard_callers.chain(others).filter_map(|class| Path::between(&class, &destinations)),
        );
        if paths.len() > MAX_PATHS {
            return Err(TooManyPaths);
        }
    }
    Ok(paths)
}

/// Every destination that anything names, in the spelling of an intention if it has one.
fn destinations(versions: &[&Mesh]) -> impl Iterator<Item = Service> {
    let mut spellings = BTreeMap::new();
    for mesh in versions {
        for service in mesh.entries.services() {
            spellings.entry(service.clone()).or_insert_with(|| service.clone());
        }
        for (folded, entry) in &mesh.destinations {
            if let Some(rule) = entry.rules().next() {
                spellings.insert(folded.clone(), rule.destination.clone());
            } else if mesh.is_partial() {
                spellings.entry(folded.clone()).or_insert_with(|| folded.clone());
            }
        }
    }
    spellings.into_values()
}

/// Which entries to take a destination's callers from.
enum Lookup {
    OwnEntry,
    WithWildcardEntries,
}

/// The sources of a destination's intentions. A sameness group is replaced by its members.
fn callers(versions: &[&Mesh], destination: &Service, lookup: Lookup) -> BTreeSet<Service> {
    let mut places = destination.folded().patterns();
    if matches!(lookup, Lookup::OwnEntry) {
        places.truncate(1);
    }
    let mut callers = BTreeSet::new();
    for (mesh, place) in versions.iter().flat_map(|mesh| places.iter().map(move |it| (mesh, it))) {
        for source in mesh.destinations.get(place).into_iter().flat_map(|it| it.rules.keys()) {
            let origin @ Origin::Group(_) = source.origin() else {
                callers.insert(source.clone());
                continue;
            };
            let origins = versions.iter().flat_map(|it| it.entries.spell_out(&origin, destination));
            callers.extend(origins.map(|origin| source.moved_to(&origin)));
        }
    }
    callers
}

fn inherit(versions: &[&Mesh], wildcard: &Service) -> Inherited {
    let all = callers(versions, wildcard, Lookup::WithWildcardEntries);
    let mut alike = Groups::default();
    for caller in &all {
        let treatment: Vec<_> = versions.iter().map(|it| it.treatment(caller, wildcard)).collect();
        alike.add((caller.is_wildcard(), caller.renamed("*"), treatment), caller.clone());
    }
    Inherited {
        all,
        classes: alike.into_ordered().map(|(_, members)| Class::of(members)).collect(),
    }
}

/// The extra callers that loose names bring in: the inherited callers that a loose name in `own`
/// matches, and names that several loose ones match. Such a name may get access that none of them
/// gives alone.
fn lookalikes(
    own: &BTreeSet<Service>,
    inherited: &BTreeSet<Service>,
    destination: &Service,
) -> Result<Vec<Service>, TooManyPaths> {
    let is_wildcard_entry = destination.is_wildcard();
    let mut loose: Vec<_> = own.iter().filter(|it| it.is_loose()).collect();
    if loose.is_empty() && !is_wildcard_entry {
        return Ok(Vec::new());
    }
    let named = inherited.iter().filter(|it| !it.is_wildcard());
    let mut found: Vec<_> =
        named.filter(|name| loose.iter().any(|it| it.resembles(name))).cloned().collect();
    let own_count = if is_wildcard_entry { usize::MAX } else { loose.len() };
    loose.extend(inherited.iter().filter(|it| it.is_loose()));
    if own_count.min(loose.len()) * loose.len() > MAX_LOOSE_PAIRS {
        return Err(TooManyPaths);
    }
    if loose.iter().all(|it| names::has_only_dots(&it.id().name)) {
        for (place, first) in loose.iter().enumerate().take(own_count) {
            found.extend(loose.iter().skip(place + 1).filter_map(|second| overlap(first, second)));
        }
        return Ok(found);
    }
    let sources = own.iter().chain(inherited).filter(|it| !it.is_wildcard());
    let sets =
        sources.flat_map(|it| [names::of_source(&it.id().name), names::exactly(&it.id().name)]);
    for name in names::representatives(&sets.collect::<Vec<_>>()).map_err(|_| TooManyPaths)? {
        let matching = loose.iter().filter(|it| names::resembles(&it.id().name, &name));
        found.extend(matching.map(|it| it.renamed(&name)));
    }
    Ok(found)
}

fn overlap(first: &Service, second: &Service) -> Option<Service> {
    let name = names::overlap(&first.id().name, &second.id().name)?;
    Some(first.renamed(&name)).filter(|it| *it == second.renamed(&name))
}

pub(super) fn settings(mesh: &Mesh, destination: &Service) -> Settings {
    let entry = mesh.destinations.get(&destination.folded());
    let rules = entry.into_iter().flat_map(|it| it.rules()).filter(|it| it.source.is_wildcard());
    Settings {
        wildcard_rules: rules.map(|it| (it.source.clone(), it.effect.clone())).collect(),
        token: entry.and_then(|it| it.token.clone()),
        is_http: mesh.entries.is_http(destination),
        without_mtls: mesh.allowed(&Service::outsider(), destination),
        consumers: mesh.entries.consumers(destination),
        itself: Some(destination.clone()).filter(|it| it.is_wildcard() || mesh.is_partial()),
    }
}

fn without(class: &Arc<Class<Service>>, exceptions: &[Service]) -> Arc<Class<Service>> {
    if !exceptions.iter().any(|it| class.members.binary_search(it).is_ok()) {
        return class.clone();
    }
    Class::of(
        class.members.iter().filter(|it| exceptions.binary_search(it).is_err()).cloned().collect(),
    )
}

/// Items grouped by key. The groups keep the order in which their keys first appeared.
pub(super) struct Groups<Key, Item>(HashMap<Key, (usize, Vec<Item>)>);

impl<Key, Item> Default for Groups<Key, Item> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Key: Eq + Hash, Item> Groups<Key, Item> {
    pub fn add(&mut self, key: Key, item: Item) {
        let place = self.0.len();
        self.0.entry(key).or_insert((place, Vec::new())).1.push(item);
    }

    pub fn into_ordered(self) -> impl Iterator<Item = (Key, Vec<Item>)> {
        let mut groups: Vec<_> = self.0.into_iter().collect();
        groups.sort_by_key(|(_, (place, _))| *place);
        groups.into_iter().map(|(key, (_, members))| (key, members))
    }
}
