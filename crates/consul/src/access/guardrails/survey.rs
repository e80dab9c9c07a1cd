//! Groups the pairs of a mesh's services into blocks that have the same access, so that a wildcard
//! costs one block and not one for each pair.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use palisade_access::TooManyPaths;
use palisade_access::guardrails::{Breadth, Existence, Survey};

use crate::access::classes::{Groups, MAX_PATHS, settings};
use crate::access::{Mesh, Service};

/// Each caller that a callee's own entry names gets a narrow block with that callee. All other
/// callers are grouped into broad blocks by how the wildcard entries treat them.
pub(super) fn of(
    versions: &[&Mesh],
    home: &Service,
    parties: Vec<(Service, Existence)>,
) -> Result<Survey<Service>, TooManyPaths> {
    let mut survey = Survey::default();
    let (mut alone, mut by_name) = (Vec::new(), HashMap::<&str, Vec<usize>>::new());
    for (number, (party, existence)) in parties.iter().enumerate() {
        survey.add_party(party.clone(), *existence);
        alone.push(survey.add_class(vec![number]));
        by_name.entry(&party.id().name).or_default().push(number);
    }
    let services = || parties.iter().map(|(party, _)| party).enumerate();
    let (mut alike_callees, mut resembling) = (Groups::default(), HashMap::new());
    for (number, callee) in
        services().filter(|(_, it)| it.origin() == home.origin() && !it.is_outsider())
    {
        let mut named = BTreeSet::<usize>::new();
        let entries = versions.iter().filter_map(|it| it.destinations.get(&callee.folded()));
        for source in entries.flat_map(|it| it.rules.keys()).filter(|it| !it.is_wildcard()) {
            named.extend(by_name.get(source.id().name.as_str()).into_iter().flatten());
            if source.is_loose() {
                let others = || {
                    services().filter(|(_, it)| source.resembles(it)).map(|(it, _)| it).collect()
                };
                let others: &Vec<_> = resembling.entry(source).or_insert_with(others);
                named.extend(others);
            }
        }
        for caller in named {
            survey.add_block(alone[caller], alone[number], Breadth::Narrow);
        }
        let settings: Vec<_> = versions.iter().map(|it| settings(it, callee)).collect();
        alike_callees.add((callee.renamed("*"), settings), number);
    }

    let (mut classes, mut broad_blocks) = (BTreeMap::new(), 0);
    for ((wildcard, _), callees) in alike_callees.into_ordered() {
        let callees = survey.add_class(callees);
        let callers: &Vec<_> = classes.entry(wildcard).or_insert_with_key(|wildcard| {
            let mut alike = Groups::default();
            for (number, caller) in services() {
                let treatments: Vec<_> =
                    versions.iter().map(|it| it.treatment(caller, wildcard)).collect();
                alike.add((caller.is_outsider(), caller.renamed("*"), treatments), number);
            }
            alike.into_ordered().map(|(_, members)| survey.add_class(members)).collect()
        });
        for callers in callers {
            survey.add_block(*callers, callees, Breadth::Broad);
        }
        broad_blocks += callers.len();
        if broad_blocks > MAX_PATHS {
            return Err(TooManyPaths);
        }
    }
    Ok(survey)
}
