//! Which live token a declared one is: by accessor, else by secret, else by a unique description.

use std::collections::{HashMap, HashSet};

use crate::desired::{Declared, WantedToken};
use crate::live::LiveToken;
use crate::problem::Problems;

pub fn tokens<'a>(
    wanted: &[&Declared<WantedToken>],
    live: &'a [LiveToken],
    problems: &mut Problems,
) -> Vec<Option<&'a LiveToken>> {
    let by_accessor: HashMap<_, _> = live.iter().map(|it| (&it.token.accessor_id, it)).collect();
    let by_secret: HashMap<_, _> =
        live.iter().filter_map(|it| Some((it.secret.as_ref()?, it))).collect();
    let by_id = |wanted: &&Declared<WantedToken>| {
        let WantedToken { token, secret, .. } = &wanted.object;
        let accessor = Some(&token.accessor_id).filter(|it| !it.is_empty());
        accessor
            .and_then(|it| by_accessor.get(it))
            .or_else(|| by_secret.get(secret.as_ref()?))
            .copied()
    };
    let mut matches: Vec<_> = wanted.iter().map(by_id).collect();
    let mut claims = HashMap::new();
    for (wanted, current) in wanted.iter().zip(&matches) {
        if let Some(first) =
            current.and_then(|it| claims.insert(&it.token.accessor_id, &wanted.place))
        {
            problems.error(
                &wanted.place,
                format!("duplicate: this is the same token as at {first}"),
                "Merge the two.",
            );
        }
    }
    let claimed: HashSet<_> = claims.into_keys().collect();
    let free = live
        .iter()
        .filter(|it| it.auth_method.is_empty() && !claimed.contains(&it.token.accessor_id));
    by_description(wanted, free, &mut matches, problems);
    matches
}

fn by_description<'a>(
    wanted: &[&Declared<WantedToken>],
    free: impl Iterator<Item = &'a LiveToken>,
    matches: &mut [Option<&'a LiveToken>],
    problems: &mut Problems,
) {
    let mut candidates: HashMap<_, Vec<_>> = HashMap::new();
    for live in free {
        candidates.entry((live.token.local, &live.token.description)).or_default().push(live);
    }
    let mut uses: HashMap<_, usize> = HashMap::new();
    for token in wanted.iter().map(|it| &it.object.token) {
        *uses.entry((token.local, &token.description)).or_default() += 1;
    }
    for (wanted, slot) in wanted.iter().zip(matches).filter(|(_, slot)| slot.is_none()) {
        let (token, has_id) = (&wanted.object.token, wanted.object.has_id());
        let key = (token.local, &token.description);
        // Once a revoked token is gone, its description must not lead to its successor.
        if token.description.is_empty()
            || uses.get(&key) != Some(&1)
            || (wanted.is_absent && has_id)
        {
            continue;
        }
        match candidates.get(&key).map_or(&[][..], Vec::as_slice) {
            [only] => *slot = Some(*only),
            [first, second, ..] if !has_id => {
                let (first, second) = (&first.token.accessor_id, &second.token.accessor_id);
                let problem =
                    format!("several tokens have this description, such as {first} and {second}");
                problems.error(&wanted.place, problem, "Add the `accessor_id` of the right one.");
            }
            _ => {}
        }
    }
}
