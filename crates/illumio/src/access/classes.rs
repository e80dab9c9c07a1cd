//! Sorts hosts by the rules that select them, so that the cost follows the policy and not the estate.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::mem::discriminant;
use std::sync::Arc;

use palisade_access::guardrails::Breadth;
use palisade_access::{Class, Path, TooManyPaths, listed};

use super::Rulebook;
use super::hosts::{Hosts, Identity, Party};
use super::rulebook::{Group, Roles};

const MAX_PATHS: usize = 1_000_000;
/// A group of consumers that spans more classes than this is judged as a whole, not class by class.
const BROAD: usize = 24;
/// A crowd of no more classes than this is listed class by class.
const SMALL_CROWD: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    /// A class of sources is alike as sources, and one of destinations as destinations.
    ByRole,
    /// Every class is alike in both roles, and no classes are joined.
    Finest,
}

/// The classes of sources that no broad group tells apart.
struct Crowd {
    /// Places among the classes of sources.
    classes: Vec<usize>,
    whole: Arc<Class<Party>>,
    /// The same hosts, under a title that excepts those with a path of their own.
    rest: Arc<Class<Party>>,
}

/// `among` are the hosts to take as sources, and as destinations.
pub(super) fn paths(
    versions: &[&Rulebook],
    among: [&[usize]; 2],
    grain: Grain,
) -> Result<Vec<Path<Party>>, TooManyPaths> {
    Ok(paths_with_breadth(versions, among, grain)?.into_iter().map(|(path, _)| path).collect())
}

/// A path from a crowd is broad.
pub(super) fn paths_with_breadth(
    versions: &[&Rulebook],
    among: [&[usize]; 2],
    grain: Grain,
) -> Result<Vec<(Path<Party>, Breadth)>, TooManyPaths> {
    let Some(hosts) = versions.first().map(|it| &it.hosts) else { return Ok(Vec::new()) };
    let (sources, destinations) = if grain == Grain::Finest {
        (finest(versions, among[0]), finest(versions, among[1]))
    } else {
        (
            sort(versions, among[0], |_, it| it.consumer_in.clone()),
            sort(versions, among[1], |_, it| it.provider_in.clone()),
        )
    };
    let mut classes_in = BTreeMap::<(usize, Group), Vec<usize>>::new();
    for (place, class) in sources.iter().enumerate() {
        for (version, roles) in roles_of(versions, class) {
            for group in &roles.consumer_in {
                classes_in.entry((version, *group)).or_default().push(place);
            }
        }
    }
    let is_broad = |version, group| {
        grain == Grain::ByRole
            && classes_in.get(&(version, group)).is_some_and(|it| it.len() > BROAD)
    };
    let crowds = crowds(versions, &sources, is_broad);

    let mut paths = Vec::new();
    for destination in &destinations {
        let mut singled_out = BTreeSet::new();
        for (version, roles) in roles_of(versions, destination) {
            let consumers = roles
                .provider_in
                .iter()
                .filter_map(|it| versions[version].clauses.get(it))
                .flat_map(|it| it.keys());
            let narrow = consumers.filter(|group| !is_broad(version, **group));
            singled_out
                .extend(narrow.filter_map(|group| classes_in.get(&(version, *group))).flatten());
        }
        let pair = |source: &Arc<Class<Party>>| pair(hosts, source, destination);
        let mut add = |source: &Arc<Class<Party>>, pair: Option<_>, breadth| {
            let path =
                |pair| Path { source: source.clone(), destination: destination.clone(), pair };
            paths.extend(pair.map(|pair| (path(pair), breadth)));
        };
        for &&place in &singled_out {
            add(&sources[place], pair(&sources[place]), Breadth::Narrow);
        }
        for crowd in &crowds {
            let mut others =
                crowd.classes.iter().filter(|it| !singled_out.contains(it)).map(|it| &sources[*it]);
            if crowd.classes.len() <= SMALL_CROWD || grain == Grain::Finest {
                for source in others {
                    add(source, pair(source), Breadth::Narrow);
                }
                continue;
            }
            let is_whole = !singled_out.iter().any(|it| crowd.classes.binary_search(it).is_ok());
            add(
                if is_whole { &crowd.whole } else { &crowd.rest },
                others.find_map(pair),
                Breadth::Broad,
            );
        }
        if paths.len() > MAX_PATHS {
            return Err(TooManyPaths);
        }
    }
    Ok(paths)
}

/// The hosts that no rule tells apart in either role.
pub(super) fn finest(versions: &[&Rulebook], among: &[usize]) -> Vec<Arc<Class<Party>>> {
    sort(versions, among, |_, it| (it.consumer_in.clone(), it.provider_in.clone()))
}

fn sort<Key: Eq + Hash>(
    versions: &[&Rulebook],
    among: &[usize],
    key: impl Fn(usize, &Roles) -> Key,
) -> Vec<Arc<Class<Party>>> {
    let Some(hosts) = versions.first().map(|it| &it.hosts) else { return Vec::new() };
    let classes = alike(versions, among.iter().map(|it| (*it, *it)), key);
    classes.into_iter().map(|members| class(hosts, &members, "")).collect()
}

/// Groups items by what a host of each is, by its mode and by `key`, in every version.
fn alike<Key: Eq + Hash>(
    versions: &[&Rulebook],
    items: impl Iterator<Item = (usize, usize)>,
    key: impl Fn(usize, &Roles) -> Key,
) -> Vec<Vec<usize>> {
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (item, host) in items {
        let kind = versions.first().map(|it| discriminant(&it.hosts.all[host].identity));
        let traits = versions
            .iter()
            .enumerate()
            .map(|(version, it)| (it.roles[host].mode, key(version, &it.roles[host])));
        groups.entry((kind, traits.collect::<Vec<_>>())).or_default().push(item);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort();
    groups
}

fn crowds(
    versions: &[&Rulebook],
    sources: &[Arc<Class<Party>>],
    is_broad: impl Fn(usize, Group) -> bool,
) -> Vec<Crowd> {
    let Some(hosts) = versions.first().map(|it| &it.hosts) else { return Vec::new() };
    let firsts = sources
        .iter()
        .enumerate()
        .filter_map(|(place, class)| Some((place, class.members.first()?.place)));
    let broad_groups = |version, roles: &Roles| -> Vec<_> {
        roles.consumer_in.iter().copied().filter(|it| is_broad(version, *it)).collect()
    };
    let crowd = |classes: Vec<usize>| {
        let mut members: Vec<_> =
            classes.iter().flat_map(|it| &sources[*it].members).map(|it| it.place).collect();
        members.sort_unstable();
        Crowd {
            classes,
            whole: class(hosts, &members, ""),
            rest: class(hosts, &members, "any other of "),
        }
    };
    alike(versions, firsts, broad_groups).into_iter().map(crowd).collect()
}

fn roles_of<'a>(versions: &[&'a Rulebook], class: &Class<Party>) -> Vec<(usize, &'a Roles)> {
    let first = class.members.first().map(|it| it.place);
    versions
        .iter()
        .enumerate()
        .filter_map(|(version, it)| Some((version, it.roles.get(first?)?)))
        .collect()
}

fn pair(
    hosts: &Hosts,
    source: &Class<Party>,
    destination: &Class<Party>,
) -> Option<(Party, Party)> {
    let pairs = source
        .members
        .iter()
        .take(2)
        .flat_map(|from| destination.members.iter().take(2).map(move |to| (from, to)));
    let mut possible = pairs.filter(|(from, to)| hosts.is_pair(from, to));
    possible.next().map(|(from, to)| (from.clone(), to.clone()))
}

/// Titled by what its members have in common, and by the first of them.
fn class(hosts: &Hosts, places: &[usize], prefix: &str) -> Arc<Class<Party>> {
    let members: Vec<_> = places.iter().map(|it| hosts.party(*it)).collect();
    let first = places.first().map(|it| &hosts.all[*it]);
    let is_common = |tag: &&String| places.iter().all(|it| hosts.all[*it].tags.contains(*tag));
    let common: Vec<_> =
        first.iter().flat_map(|it| &it.tags).filter(is_common).map(String::as_str).collect();
    let names = listed(members.iter());
    let title = match (first.map(|it| &it.identity), common.is_empty()) {
        (Some(Identity::Addresses), true) => format!("other addresses ({names})"),
        (Some(Identity::Addresses), false) => {
            format!("addresses in {} ({names})", common.join(", "))
        }
        (_, true) => names,
        (_, false) => format!("{} ({names})", common.join(" ")),
    };
    Arc::new(Class { title: Some(format!("{prefix}{title}")), members })
}
