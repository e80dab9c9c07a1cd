//! The step that each declared token needs.

use std::collections::HashMap;

use palisade_consul::acl::{TOKENS, Token, names, set_member};
use palisade_model::{Model, format};

use super::details::{self, Detail};
use super::rotation::Predecessors;
use super::{Planner, Stage, Step};
use crate::desired::{Declared, WantedToken};
use crate::files::Secret;
use crate::live::{Live, LiveToken, Snapshot};

pub(super) type Wanted = Declared<WantedToken>;

pub(super) const NEW_ACCESSOR: &str = "Consul does not replicate a new secret under an old accessor: \
                            give the old `secret_id`, or remove `accessor_id` to get a new one.";

/// [`Live::lost_tokens`], indexed.
pub struct Lost<'a> {
    by_accessor: HashMap<&'a str, (&'a str, &'a LiveToken)>,
    accessors: HashMap<&'a Secret, &'a str>,
}

impl<'a> Lost<'a> {
    pub fn new(live: &'a Live) -> Self {
        let by_accessor: HashMap<_, _> =
            live.lost_tokens().map(|lost| (lost.1.token.accessor_id.as_str(), lost)).collect();
        let accessors = by_accessor
            .iter()
            .filter_map(|(accessor, (_, it))| Some((it.secret.as_ref()?, *accessor)))
            .collect();
        Self { by_accessor, accessors }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn tokens(&mut self, snapshot: &'a Snapshot) {
        let is_here = |it: &&Wanted| {
            if it.object.token.local {
                it.home(&self.live.default_datacenter) == snapshot.name
            } else {
                snapshot.name == self.live.primary.name
            }
        };
        let wanted: Vec<_> = self.desired.tokens.iter().filter(is_here).collect();
        let matches = self.match_tokens(&wanted, &snapshot.tokens);
        for (&wanted, &current) in wanted.iter().zip(&matches) {
            self.has_replication_token |= wanted.object.is_replication && current.is_some();
            self.named
                .extend(current.map(|it| (snapshot.name.as_str(), it.token.accessor_id.as_str())));
            let secret = &wanted.object.secret;
            let step = match current {
                Some(current) if wanted.is_absent => self.revoke(wanted, current),
                None if wanted.is_absent => None,
                // The snapshot knows which token has each secret in the files, so this one's secret
                // is new.
                Some(current) if secret.is_some() && *secret != current.secret => {
                    self.rotate(wanted, current, &snapshot.name)
                }
                Some(current) => self.update(wanted, current),
                None => self.create(wanted),
            };
            let is_local = current.map_or(wanted.object.token.local, |it| it.token.local);
            self.plan
                .steps
                .extend(step.map(|step| if is_local { step.within(&snapshot.name) } else { step }));
        }
        let mut predecessors = Predecessors::new(snapshot);
        for (wanted, current) in wanted.into_iter().zip(matches) {
            self.retire_predecessors(wanted, current, &mut predecessors, &snapshot.name);
        }
    }

    pub(super) fn create(&mut self, wanted: &'a Wanted) -> Option<Step> {
        let WantedToken { secret, expiration_ttl, .. } = &wanted.object;
        let mut token = self.resolved(wanted);
        if token.expiration_time.parse::<jiff::Timestamp>().is_ok_and(|end| end <= self.live.now) {
            self.problems.warning(
                &wanted.place,
                "this token has expired, so it is not created",
                "Remove it.",
            );
            return None;
        }
        if secret.as_ref().is_some_and(|it| !names::is_uuid(it.expose())) {
            let fix = "Give it a UUID, and hand that to its users.";
            if !self.live.has_legacy_api {
                self.problems.error(
                    &wanted.place,
                    "this token's secret is not a UUID, which Consul 1.11 and later cannot store",
                    fix,
                );
            } else if token.local || !expiration_ttl.is_empty() || !token.expiration_time.is_empty()
            {
                self.problems.error(
                    &wanted.place,
                    "a token that is local or expires needs a UUID as its secret",
                    fix,
                );
            }
        }
        let old_copy = self.lost.by_accessor.get(token.accessor_id.as_str());
        if let Some((name, _)) =
            old_copy.filter(|(_, copy)| secret.is_none() || copy.secret != *secret)
        {
            let problem = format!(
                "{name} still holds accessor {} with a secret that the files lack",
                token.accessor_id
            );
            self.problems.error(&wanted.place, problem, NEW_ACCESSOR);
        }
        // Reuse the old accessor. Secondaries then update their copy in place, and are never
        // without it.
        if let Some(old) = secret.as_ref().and_then(|it| self.lost.accessors.get(it))
            && token.accessor_id.is_empty()
        {
            token.accessor_id = (*old).into();
        }
        let (mut details, mut body) = (details::between(None, &token), token.to_api());
        if let Some(secret) = secret {
            set_member(&mut body, "SecretID", secret.expose());
            details.push(Detail::added("secret_id", details::HIDDEN));
        }
        if !expiration_ttl.is_empty() {
            set_member(&mut body, "ExpirationTTL", expiration_ttl.as_str());
            details.push(Detail::added("expiration_ttl", expiration_ttl));
        }
        Some(Step::write(self.stage(wanted, None), &TOKENS, &title(&token), None, details, body))
    }

    fn update(&mut self, wanted: &'a Wanted, current: &LiveToken) -> Option<Step> {
        let Token { accessor_id, expiration_time, local, .. } = &current.token;
        let token = self.resolved(wanted);
        if !token.accessor_id.is_empty() && token.accessor_id != *accessor_id {
            let problem = format!("this token now has the accessor {accessor_id}");
            self.problems.warning(&wanted.place, problem, "Update or remove `accessor_id`.");
        }
        let moves_expiry = !token.expiration_time.is_empty()
            && format::timestamp(&token.expiration_time) != format::timestamp(expiration_time);
        if token.local != *local || moves_expiry {
            let field = if moves_expiry { "expiration_time" } else { "local" };
            let fix =
                "Give the new token its own secret and accessor, and the old one `state: absent`.";
            self.problems.error(
                &wanted.place,
                format!("Consul cannot change `{field}` of token {accessor_id}"),
                fix,
            );
        }
        let token = Token {
            accessor_id: accessor_id.clone(),
            expiration_time: expiration_time.clone(),
            ..token
        };
        let mut details = details::between(Some(&current.token), &token);
        if current.is_legacy {
            details.push(Detail::removed("rules", "(those of the legacy token)"));
        }
        let unlinks =
            |it: &Detail| matches!(it.field.as_str(), "policies" | "roles") && it.after.is_none();
        if *accessor_id == self.live.caller && details.iter().any(unlinks) {
            let problem = "this takes rights from the token that is running the command";
            self.problems.warning(
                &wanted.place,
                problem,
                "Make sure that some token keeps `acl = \"write\"`.",
            );
        }
        let stage = self.stage(wanted, Some(current));
        if details.is_empty() {
            return None;
        }
        Some(Step::write(
            stage,
            &TOKENS,
            &title(&token),
            Some(accessor_id),
            details,
            token.to_api(),
        ))
    }

    fn revoke(&mut self, wanted: &Wanted, current: &LiveToken) -> Option<Step> {
        if self.is_undeletable(&current.token.accessor_id) {
            let problem = "Consul deletes neither the anonymous token nor the one that is running the command";
            self.problems.error(
                &wanted.place,
                problem,
                "Remove `state: absent`, or use another token.",
            );
        }
        Some(Step::delete(&TOKENS, &title(&current.token), &current.token.accessor_id))
    }

    pub(super) fn is_undeletable(&self, accessor: &str) -> bool {
        accessor == self.live.caller || accessor == names::ANONYMOUS_TOKEN
    }

    pub(super) fn resolved(&self, wanted: &'a Wanted) -> Token {
        let token = &wanted.object.token;
        Token {
            policies: self.by_name(&token.policies),
            roles: self.by_name(&token.roles),
            ..token.clone()
        }
    }

    fn stage(&self, wanted: &Wanted, current: Option<&LiveToken>) -> Stage {
        match current {
            _ if wanted.object.is_replication => Stage::ReplicationToken,
            Some(current) if current.token.accessor_id == self.live.caller => Stage::OwnToken,
            _ => Stage::Tokens,
        }
    }
}

pub fn title(token: &Token) -> String {
    [&token.description, &token.accessor_id]
        .into_iter()
        .find(|it| !it.is_empty())
        .map_or("(no description)", String::as_str)
        .into()
}
