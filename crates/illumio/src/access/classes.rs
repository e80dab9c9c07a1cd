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
/// A group of consumers that spans more classes than this is *broad*. Its classes share one path,
/// where those of a narrow group get a path each.
const MAX_NARROW_CLASSES: usize = 24;
/// A crowd of at most this many classes still gets one path for each class.
const SMALL_CROWD: usize = 4;

/// How finely hosts are sorted into classes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    /// Sources are sorted by the rules that they consume, and destinations by those that they
    /// provide. Classes may be joined into crowds.
    ByRole,
    /// Hosts share a class only if they are alike in both roles, and no classes are joined.
    Finest,
}

/// Classes of sources that are in the same broad groups, and so can share one path.
struct Crowd {
    /// Indexes into the classes of sources.
    classes: Vec<usize>,
    /// All the hosts of those classes, as one class.
    whole: Arc<Class<Party>>,
    /// The same hosts, titled "any other of". It is used when some of them have a path of their
    /// own.
    rest: Arc<Class<Party>>,
}

/// The paths that stand for every pair of hosts. `among` holds the sources, then the destinations.
pub(super) fn paths(
    versions: &[&Rulebook],
    among: [&[usize]; 2],
    grain: Grain,
) -> Result<Vec<Path<Party>>, TooManyPaths> {
    Ok(paths_with_breadth(versions, among, grain)?.into_iter().map(|(path, _)| path).collect())
}

/// Like [`paths`], and marks as broad each path that starts at a crowd.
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
            sort_into_classes(versions, among[0], |_, it| it.consumer_in.clone()),
            sort_into_classes(versions, among[1], |_, it| it.provider_in.clone()),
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
        let classes = classes_in.get(&(version, group)).map_or(0, Vec::len);
        grain == Grain::ByRole && classes > MAX_NARROW_CLASSES
    };
    let crowds = crowds(versions, &sources, is_broad);

    let mut paths = Vec::new();
    for destination in &destinations {
        // A source class needs its own path if a rule for this destination selects it narrowly.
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

/// Sorts hosts into classes whose members no rule tells apart, as consumers or as providers.
pub(super) fn finest(versions: &[&Rulebook], among: &[usize]) -> Vec<Arc<Class<Party>>> {
    sort_into_classes(versions, among, |_, it| (it.consumer_in.clone(), it.provider_in.clone()))
}

fn sort_into_classes<Key: Eq + Hash>(
    versions: &[&Rulebook],
    among: &[usize],
    key: impl Fn(usize, &Roles) -> Key,
) -> Vec<Arc<Class<Party>>> {
    let Some(hosts) = versions.first().map(|it| &it.hosts) else { return Vec::new() };
    let classes = group_alike(versions, among.iter().map(|it| (*it, *it)), key);
    classes.into_iter().map(|members| class(hosts, &members, "")).collect()
}

/// Each item comes with a host that stands for it. Two items share a group if their hosts are of
/// the same kind, and have the same mode and `key` in every version.
fn group_alike<Key: Eq + Hash>(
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
    group_alike(versions, firsts, broad_groups).into_iter().map(crowd).collect()
}

/// The roles that a class has in each version, with the version's index.
fn roles_of<'a>(versions: &[&'a Rulebook], class: &Class<Party>) -> Vec<(usize, &'a Roles)> {
    let first = class.members.first().map(|it| it.place);
    versions
        .iter()
        .enumerate()
        .filter_map(|(version, it)| Some((version, it.roles.get(first?)?)))
        .collect()
}

/// A source and a destination that can stand for the two classes. Two members of each are enough to
/// try, since all that can go wrong within a class is pairing a host with itself.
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

/// A class of these hosts. Its title shows the labels or IP lists that they share, and the first
/// names.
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
