//! Matches declared tokens with live ones: by accessor, else by secret, else by description and
//! links.

use std::collections::{HashMap, HashSet};

use palisade_consul::acl::TOKENS;

use super::Planner;
use super::tokens::{Wanted, title};
use crate::desired::WantedToken;
use crate::live::LiveToken;

impl<'a> Planner<'a> {
    pub(super) fn match_tokens(
        &mut self,
        wanted: &[&'a Wanted],
        live: &'a [LiveToken],
    ) -> Vec<Option<&'a LiveToken>> {
        let by_accessor: HashMap<_, _> =
            live.iter().map(|it| (&it.token.accessor_id, it)).collect();
        let by_secret: HashMap<_, _> =
            live.iter().filter_map(|it| Some((it.secret.as_ref()?, it))).collect();
        let by_id = |wanted: &&Wanted| {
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
                let problem = format!("duplicate: this is the same token as at {first}");
                self.problems.error(&wanted.place, problem, "Merge the two.");
            }
        }
        let replaced = wanted.iter().flat_map(|it| it.object.replaces.iter().flatten());
        let claimed: HashSet<_> = claims.into_keys().chain(replaced).collect();

        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for free in live
            .iter()
            .filter(|it| it.auth_method.is_empty() && !claimed.contains(&it.token.accessor_id))
        {
            namesakes.entry((free.token.local, &free.token.description)).or_default().push(free);
        }
        let mut uses: HashMap<_, usize> = HashMap::new();
        for token in wanted.iter().map(|it| &it.object.token) {
            *uses.entry((token.local, &token.description)).or_default() += 1;
        }
        for (wanted, slot) in wanted.iter().zip(&mut matches).filter(|(_, slot)| slot.is_none()) {
            let WantedToken { token, replaces, .. } = &wanted.object;
            let key = (token.local, &token.description);
            // An absent token with an accessor or a secret is already gone. Matching it by
            // description would revoke its successor.
            let is_gone = wanted.is_absent && wanted.object.has_id();
            let Some(namesakes) = namesakes.get(&key) else { continue };
            let names_none = |accessors: &Vec<String>| {
                !accessors.is_empty() && !accessors.iter().any(|it| by_accessor.contains_key(it))
            };
            if replaces.as_ref().is_some_and(names_none) {
                let problem = "`replaces` names no token that exists, and another with this description stays valid";
                self.problems.warning(&wanted.place, problem, "Check the accessor.");
            }
            if token.description.is_empty() || replaces.is_some() || is_gone {
                continue;
            }
            if uses.get(&key) == Some(&1) {
                *slot = self.among_namesakes(wanted, namesakes);
            } else if !self.options.prune {
                let problem = "this token is new, and another with its description stays valid";
                self.problems.warning(
                    &wanted.place,
                    problem,
                    "If it is to go, name its accessor in `replaces`.",
                );
            }
        }
        matches
    }

    /// Picks the live token that `wanted` means, among those with its description. The description
    /// alone is not enough to revoke a token or to take rights from it, so the links must fit too.
    fn among_namesakes(
        &mut self,
        wanted: &'a Wanted,
        namesakes: &[&'a LiveToken],
    ) -> Option<&'a LiveToken> {
        let (token, is_rotation) = (self.resolved(wanted), wanted.object.secret.is_some());
        let is_ours = |live: &&LiveToken| {
            if wanted.is_absent {
                self.ownership.may_revoke(&token, &live.token)
            } else if is_rotation {
                self.ownership.is_predecessor(&token, &live.token)
            } else {
                self.ownership.may_update(&token, &live.token)
            }
        };
        let ours: Vec<_> = namesakes.iter().copied().filter(is_ours).collect();
        let would_be_pruned = |live: &LiveToken| {
            self.options.prune && self.desired.prune_scope.admits(&TOKENS, &title(&live.token))
        };
        let accessors: Vec<_> = namesakes.iter().map(|it| &it.token.accessor_id).collect();
        let (first, all) = (accessors.first()?, palisade_access::listed(accessors.iter()));
        let (problem, fix) = match (namesakes, ours.as_slice()) {
            ([only], [_]) => return Some(only),
            ([only], _) if would_be_pruned(only) => return Some(only),
            (_, [only]) if is_rotation => return Some(only),
            // After a loss of data, the new bootstrap token has the description of the old one.
            ([only], _) if is_rotation && self.is_undeletable(&only.token.accessor_id) => {
                let problem = format!(
                    "token {first} has the same description, and stays because it is running this command"
                );
                self.problems.warning(
                    &wanted.place,
                    problem,
                    format!("To revoke it later, add `replaces: {first}`."),
                );
                return None;
            }
            _ if is_rotation && namesakes.iter().all(|it| would_be_pruned(it)) => return None,
            _ if is_rotation => (
                format!(
                    "this secret is new, and nothing shows that the token with the same description ({all}) is the one that it replaces"
                ),
                format!(
                    "If it is, add `replaces: {first}`, which revokes it. If it is someone else's, add `replaces: []` or change the description."
                ),
            ),
            ([_], _) => (
                format!(
                    "only its description says that this is token {first}, which links to nothing that the files declare"
                ),
                format!(
                    "If it is yours, add `accessor_id: {first}`, or in the legacy list its `token`. If it is someone else's, change the description."
                ),
            ),
            _ if wanted.object.has_id() => return None,
            _ => (
                format!("several tokens have this description: {all}"),
                "Add the `accessor_id` of the right one.".into(),
            ),
        };
        self.problems.error(&wanted.place, problem, fix);
        None
    }
}
