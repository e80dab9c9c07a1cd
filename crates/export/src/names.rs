//! Each object's name in HCL, and the references that stand in for ids.

use std::collections::{BTreeSet, HashMap, HashSet};

use palisade_model::Schema;

use super::Group;

const LONGEST_LABEL: usize = 60;

pub struct Names<'a> {
    /// In the order of the groups and their objects.
    pub labels: Vec<Vec<String>>,
    /// For an attribute and a value, the expression that refers to the object which has it. `None`
    /// if several objects do.
    owners: HashMap<(&'static str, &'a str), Option<String>>,
}

impl<'a> Names<'a> {
    pub fn new(groups: &'a [Group]) -> Self {
        let labels: Vec<_> = groups.iter().map(labels).collect();
        let mut targets = BTreeSet::new();
        for group in groups.iter() {
            collect_targets(group.schema, &mut targets);
        }
        let mut owners = HashMap::new();
        for target in targets {
            let Some((type_name, attribute)) = target.split_once('.') else { continue };
            for (group, labels) in
                groups.iter().zip(&labels).filter(|(it, _)| it.type_name == type_name)
            {
                for (object, label) in group.objects.iter().zip(labels) {
                    let Some(value) = object.listed.object.get(attribute).as_str() else {
                        continue;
                    };
                    let entry = owners.entry((target, value)).and_modify(|owner| *owner = None);
                    entry.or_insert_with(|| Some(format!("{type_name}.{label}.{attribute}")));
                }
            }
        }
        Self { labels, owners }
    }

    /// The expression that refers to the exported object with this id. `targets` is a field's
    /// `refers_to`.
    pub fn reference(&self, targets: &'static str, value: &str) -> Option<String> {
        targets.split('|').find_map(|target| self.owners.get(&(target, value))?.clone())
    }
}

fn collect_targets(schema: &Schema, targets: &mut BTreeSet<&'static str>) {
    for field in &schema.fields {
        targets.extend(field.refers_to.into_iter().flat_map(|it| it.split('|')));
        if let Some(block) = field.block() {
            collect_targets(block, targets);
        }
    }
}

fn labels(group: &Group) -> Vec<String> {
    let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
    let unique = |name: &str| {
        let stem = identifier(name);
        let mut label = stem.clone();
        while !taken.insert(label.clone()) {
            let number = repeats.entry(stem.clone()).and_modify(|it| *it += 1).or_insert(2_usize);
            label = format!("{stem}_{number}");
        }
        label
    };
    group.objects.iter().map(|it| it.listed.display_name.as_str()).map(unique).collect()
}

pub fn identifier(name: &str) -> String {
    let name = name.to_lowercase().replace('*', " any ");
    let words: Vec<_> =
        name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let label: String = words.join("_").chars().take(LONGEST_LABEL).collect();
    match label.chars().next() {
        None => "unnamed".into(),
        Some('0'..='9') => format!("_{label}"),
        Some(_) => label,
    }
}
