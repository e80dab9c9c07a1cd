//! Giving a token a new secret, and seeing to it that the old one is revoked.
//!
//! Palisade keeps no state. An old token that has to stay for now gets a note at the end of its
//! description, by which a later run finds it.

use std::collections::HashMap;

use palisade_consul::acl::{TOKENS, Token, names};
use palisade_model::Model;

use super::details::{self, Detail};
use super::tokens::{NEW_ACCESSOR, Wanted, title};
use super::{Action, Planner, Stage, Step};
use crate::live::{LiveToken, Snapshot};

const NOTE: &str = " (replaced by ";

/// The tokens of one datacenter that newer ones replace.
pub(super) struct Predecessors<'a> {
    by_accessor: HashMap<&'a str, &'a LiveToken>,
    by_successor: HashMap<&'a str, Vec<&'a LiveToken>>,
}

/// How Palisade knows that a token is being replaced.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The files name it in `replaces`.
    Named,
    /// An earlier run noted its successor in its description.
    Noted,
    /// It has the same description and links as the new token.
    Links,
}

impl<'a> Predecessors<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut by_successor = HashMap::<_, Vec<_>>::new();
        for live in &snapshot.tokens {
            let noted =
                live.token.description.strip_suffix(')').and_then(|it| it.rsplit_once(NOTE));
            if let Some((_, successor)) = noted {
                by_successor.entry(successor).or_default().push(live);
            }
        }
        let by_accessor = snapshot.tokens.iter().map(|it| (it.token.accessor_id.as_str(), it));
        Self { by_accessor: by_accessor.collect(), by_successor }
    }

    /// The tokens that `wanted` replaces, including those that they had replaced in turn. A noted
    /// token is returned only once.
    fn take(
        &mut self,
        wanted: &Wanted,
        current: Option<&LiveToken>,
    ) -> Vec<(&'a LiveToken, Evidence)> {
        let named = wanted.object.replaces.iter().flatten();
        let named = named.filter_map(|accessor| self.by_accessor.get(accessor.as_str()));
        let mut found: Vec<_> = named.map(|it| (*it, Evidence::Named)).collect();
        let mut successors = vec![successor_id(wanted)];
        let known = current.into_iter().chain(found.iter().map(|(live, _)| *live));
        successors.extend(known.map(|it| it.token.accessor_id.clone()));
        while let Some(successor) = successors.pop() {
            for live in self.by_successor.remove(successor.as_str()).unwrap_or_default() {
                if !found.iter().any(|(other, _)| std::ptr::eq(*other, live)) {
                    successors.push(live.token.accessor_id.clone());
                    found.push((live, Evidence::Noted));
                }
            }
        }
        found
    }
}

/// The accessor that the token has or will get.
fn successor_id(wanted: &Wanted) -> String {
    match &wanted.object.secret {
        Some(secret) if wanted.object.token.accessor_id.is_empty() => {
            names::derived_id(secret.expose()).to_string()
        }
        _ => wanted.object.token.accessor_id.clone(),
    }
}

impl<'a> Planner<'a> {
    /// Plans the change of a token's secret, which needs a new token.
    pub(super) fn rotate(
        &mut self,
        wanted: &'a Wanted,
        current: &'a LiveToken,
        home: &'a str,
    ) -> Option<Step> {
        let accessor = &current.token.accessor_id;
        if wanted.object.token.accessor_id == *accessor {
            self.problems.error(
                &wanted.place,
                format!("token {accessor} has another secret"),
                NEW_ACCESSOR,
            );
            return None;
        }
        let step = self.create(wanted)?;
        if self.reason_to_keep(wanted, current, Evidence::Links).is_some() {
            self.named.remove(&(home, accessor.as_str()));
            self.retire(wanted, current, Evidence::Links, home);
            return Some(step);
        }
        let old = Detail::removed("accessor_id", &format!("{accessor:?}"));
        let details = [old].into_iter().chain(step.details).collect();
        Some(Step { action: Action::Replace, id: accessor.clone(), details, ..step })
    }

    /// Call once every declared token of the datacenter counts as named.
    pub(super) fn retire_predecessors(
        &mut self,
        wanted: &'a Wanted,
        current: Option<&LiveToken>,
        predecessors: &mut Predecessors<'a>,
        home: &'a str,
    ) {
        for (old, evidence) in predecessors.take(wanted, current) {
            let accessor = old.token.accessor_id.as_str();
            let is_replica = !old.token.local && home != self.live.primary.name;
            if is_replica || self.kept.contains(accessor) {
                continue;
            }
            if !self.named.contains(&(home, accessor)) {
                self.retire(wanted, old, evidence, home);
            } else if evidence == Evidence::Named
                && !self
                    .plan
                    .steps
                    .iter()
                    .any(|it| it.id == accessor && it.action == Action::Delete)
            {
                let problem =
                    format!("`replaces` names token {accessor}, which the files still declare");
                self.problems.error(
                    &wanted.place,
                    problem,
                    "Give the new token a new `secret_id`.",
                );
            }
        }
    }

    fn retire(&mut self, wanted: &Wanted, old: &'a LiveToken, evidence: Evidence, home: &'a str) {
        let accessor = old.token.accessor_id.as_str();
        let step = match self.reason_to_keep(wanted, old, evidence) {
            None => {
                self.named.insert((home, accessor));
                let stage = if wanted.object.is_replication {
                    Stage::OldReplicationToken
                } else {
                    Stage::Deletions
                };
                Step { stage, ..Step::delete(&TOKENS, &title(&old.token), accessor) }
            }
            Some((reason, mut fix)) => {
                self.kept.insert(accessor);
                // A legacy token gets no note, because an update would drop its rules.
                if old.is_legacy && evidence == Evidence::Links {
                    fix = format!("Add `replaces: {accessor}`, or no later apply finds it.");
                }
                let problem =
                    format!("the old secret, of token {accessor}, stays valid because {reason}");
                self.problems.warning(&wanted.place, problem, fix);
                if evidence != Evidence::Links || old.is_legacy {
                    return;
                }
                let description =
                    format!("{}{NOTE}{})", old.token.description, successor_id(wanted));
                let noted = Token { description, ..old.token.clone() };
                let details = details::between(Some(&old.token), &noted);
                Step::write(
                    Stage::OldTokenNotes,
                    &TOKENS,
                    &title(&old.token),
                    Some(accessor),
                    details,
                    noted.to_api(),
                )
            }
        };
        self.plan.steps.push(if old.token.local { step.within(home) } else { step });
    }

    /// Why the old token cannot go yet, and what makes it go.
    fn reason_to_keep(
        &self,
        wanted: &Wanted,
        old: &LiveToken,
        evidence: Evidence,
    ) -> Option<(&'static str, String)> {
        let accessor = &old.token.accessor_id;
        let may_replicate = wanted.object.is_replication && !self.live.secondaries.is_empty();
        if wanted.object.keeps_old_secret && !wanted.is_absent {
            Some((
                "of `keep_old_secret`",
                "Once nothing uses it, remove that and apply again.".into(),
            ))
        } else if self.is_undeletable(accessor) {
            Some((
                "it is running this command",
                "Apply again with another token to revoke it.".into(),
            ))
        } else if may_replicate && evidence != Evidence::Named {
            let fix = format!(
                "Once their servers have the new one, add `replaces: {accessor}` and apply again."
            );
            Some(("the secondaries may replicate with it", fix))
        } else {
            None
        }
    }
}
