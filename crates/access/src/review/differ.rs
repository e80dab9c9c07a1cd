//! Compares two versions of a policy, path by path.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::{Change, Kind, Review};
use crate::{Class, Example, Path, Policy, Requests, Secrets, TooComplex, Value};

/// Up to this many changed pairs get a line each. With more, one line stands for two classes.
const MAX_PAIRS_SPELT_OUT: usize = 1000;

/// The addresses of the resources that write each object, by the ids of [`crate::Reason::objects`].
pub type Causes = BTreeMap<String, BTreeSet<String>>;

type Changed<Party> = (Path<Party>, Rc<[Difference]>);

/// How some of the requests of a path change.
struct Difference {
    kind: Kind,
    /// A range of the policy's itemised dimension, if it has one.
    items: Option<RangeInclusive<u32>>,
    /// A request that is allowed in one version and not in the other.
    witness: Example,
    depends_on: Vec<String>,
}

pub(super) struct Differ<'a, P> {
    pub versions: [&'a P; 2],
    pub causes: &'a Causes,
    pub secrets: Secrets,
}

impl<P: Policy> Differ<'_, P> {
    /// Compares all paths, except the pairs of names in `skipped`.
    pub fn review(&self, skipped: &BTreeSet<(String, String)>) -> Review {
        let mut review = Review::default();
        let changed = match P::paths(&self.versions) {
            Ok(mut paths) => {
                let is_pair =
                    |it: &Path<_>| it.source.members.len() * it.destination.members.len() == 1;
                let is_skipped =
                    |it: &Path<_>| skipped.contains(&(it.source.name(), it.destination.name()));
                paths.retain(|it| skipped.is_empty() || !is_pair(it) || !is_skipped(it));
                self.changed_among(paths)
            }
            Err(error) => {
                let addresses: BTreeSet<_> = self.causes.values().flatten().collect();
                let unknown = |address: &String| Change::unknown(address, error.to_string());
                review.changes.extend(addresses.into_iter().map(unknown));
                return review;
            }
        };
        let is_list =
            |path: &Path<_>| path.source.title.is_none() && path.destination.title.is_none();
        let pairs = |path: &Path<_>| path.source.members.len() * path.destination.members.len();
        let are_few =
            changed.iter().map(|(path, _)| pairs(path)).sum::<usize>() <= MAX_PAIRS_SPELT_OUT;
        for (path, differences) in changed {
            if are_few && is_list(&path) {
                for source in &path.source.members {
                    for destination in &path.destination.members {
                        let names = [source.to_string(), destination.to_string()];
                        review.changes.extend(self.describe(
                            names,
                            (source, destination),
                            &differences,
                        ));
                    }
                }
                continue;
            }
            let names =
                [&path.source, &path.destination].map(|class| record_class(class, &mut review));
            review.changes.extend(self.describe(names, (&path.pair.0, &path.pair.1), &differences));
        }
        review
    }

    fn changed_among(&self, paths: Vec<Path<P::Party>>) -> Vec<Changed<P::Party>> {
        let mut known = HashMap::<[Requests; 2], Rc<[Difference]>>::new();
        let mut changed = Vec::new();
        for path in paths {
            let sets = self.versions.map(|policy| policy.allowed(&path.pair.0, &path.pair.1));
            if sets[0] == sets[1] {
                continue;
            }
            let differences =
                known.entry(sets).or_insert_with_key(|it| self.differences(it).into());
            if !differences.is_empty() {
                changed.push((path, differences.clone()));
            }
        }
        changed
    }

    fn differences(&self, [before, after]: &[Requests; 2]) -> Vec<Difference> {
        let Some(dimension) = self.versions[1].itemised() else {
            return self.classify(before, after).unwrap_or_else(too_complex).into_iter().collect();
        };
        let of_items = |items: RangeInclusive<u32>| {
            let first = Value::Number(self.versions[1].plainest_item(&items));
            let classify = || {
                self.classify(&before.given(&dimension, &first)?, &after.given(&dimension, &first)?)
            };
            let mut difference = classify().unwrap_or_else(too_complex)?;
            difference.witness.set(&dimension, first);
            Some(Difference { items: Some(items), ..difference })
        };
        dimension.pieces([before, after]).into_iter().filter_map(of_items).collect()
    }

    fn classify(
        &self,
        before: &Requests,
        after: &Requests,
    ) -> Result<Option<Difference>, TooComplex> {
        let possible = self.versions[1].requests();
        let difference =
            |kind, witness| Difference { kind, items: None, witness, depends_on: Vec::new() };
        let allows_none = |set: &Requests| set.as_read().possibly().and(&possible).is_empty();

        let gained = after.without(before).and(&possible);
        if let Some(witness) = gained.example()? {
            let surely_gained = gained.as_read().surely();
            if let Some(example) =
                surely_gained.plainest_example(&self.versions[1].ordinary_requests())?
            {
                let kind = if allows_none(before)? { Kind::Opens } else { Kind::Widens };
                return Ok(Some(difference(kind, example)));
            }
            let mut depends_on: Vec<_> = witness.suppositions().map(String::from).collect();
            if depends_on.is_empty() {
                depends_on.extend(gained.doubts().into_iter().map(String::from));
            }
            return Ok(Some(Difference { depends_on, ..difference(Kind::Unknown, witness) }));
        }
        let Some(witness) = before.without(after).and(&possible).example()? else {
            return Ok(None);
        };
        let kind = if allows_none(after)? { Kind::Closes } else { Kind::Narrows };
        Ok(Some(difference(kind, witness)))
    }

    /// Turns differences into changes. Those of the same kind and with the same reasons become one.
    fn describe(
        &self,
        [source_name, destination_name]: [String; 2],
        (source, destination): (&P::Party, &P::Party),
        differences: &[Difference],
    ) -> Vec<Change> {
        let mut lines = BTreeMap::<_, (&Difference, Vec<_>)>::new();
        for difference in differences {
            let reasons =
                self.versions.map(|it| it.explain(source, destination, &difference.witness));
            let line = lines.entry((difference.kind, reasons)).or_insert((difference, Vec::new()));
            line.1.extend(difference.items.clone());
        }
        let policy = self.versions[1];
        let mut changes = Vec::new();
        for ((kind, [before, after]), (first, items)) in lines {
            let objects = before.objects.iter().chain(&after.objects);
            let resources: BTreeSet<_> =
                objects.filter_map(|it| self.causes.get(it)).flatten().collect();
            let has_example = matches!(kind, Kind::Opens | Kind::Widens);
            let example =
                has_example.then(|| policy.sample_to(destination, &first.witness, self.secrets));
            let destination = if items.is_empty() {
                destination_name.clone()
            } else {
                format!("{destination_name} on {}", policy.describe_items(&items))
            };
            changes.push(Change {
                kind,
                source: source_name.clone(),
                destination,
                before: before.text,
                after: after.text,
                resources: resources.into_iter().cloned().collect(),
                example,
                depends_on: first.depends_on.clone(),
                provider: None,
            });
        }
        changes
    }
}

fn too_complex(_: TooComplex) -> Option<Difference> {
    let depends_on = vec!["the rules allow more, which was too complex to work out".into()];
    Some(Difference { kind: Kind::Unknown, items: None, witness: Example::default(), depends_on })
}

/// Gives the class's name, and records its members under that name if it has several.
fn record_class<Party: std::fmt::Display>(class: &Class<Party>, review: &mut Review) -> String {
    let name = class.name();
    if class.members.len() > 1 && !review.classes.contains_key(&name) {
        review
            .classes
            .insert(name.clone(), class.members.iter().map(ToString::to_string).collect());
    }
    name
}

impl<P: Policy> super::Forecast<P> {
    /// Those of `paths` whose access changes, each with its changes.
    pub fn changes_among(
        &self,
        paths: Vec<Path<P::Party>>,
        secrets: Secrets,
    ) -> Vec<(Path<P::Party>, Vec<Change>)> {
        let differ =
            Differ { versions: [&self.before, &self.after], causes: &self.causes, secrets };
        let describe = |(path, differences): Changed<P::Party>| {
            let names = [path.source.name(), path.destination.name()];
            let changes = differ.describe(names, (&path.pair.0, &path.pair.1), &differences);
            (path, changes)
        };
        differ.changed_among(paths).into_iter().map(describe).collect()
    }
}
