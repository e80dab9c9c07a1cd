//! Tells Terraform's pending changes from other people's. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use palisade_model::Json;

use super::revision::content_digest;
use crate::Href;
use crate::fields::text;
use crate::row::Row;

/// What a draft must look like for Terraform to count it as its own, and provision it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It has the content with this digest.
    Content(String),
    Deleted,
    /// Any content. Terraform wrote it, but the answer was lost.
    Unread,
    /// Any content, and any content of its rules. It comes from a line of `hrefs.csv` without
    /// details.
    Whole,
}

/// Claims by the href of the draft.
#[derive(Clone, Debug, Default)]
pub struct Claims(BTreeMap<Href, BTreeSet<Claim>>);

impl Claims {
    pub fn add(&mut self, href: &Href, claim: Claim) {
        self.0.entry(href.clone()).or_default().insert(claim);
    }

    pub fn extend(&mut self, other: Self) {
        for (href, claims) in other.0 {
            self.0.entry(href).or_default().extend(claims);
        }
    }

    /// Drops the claims that name no PCE, and so may be meant for another.
    pub fn forget_unattributed(&mut self) {
        self.0.retain(|_, claims| !claims.contains(&Claim::Whole));
    }

    /// What has to be provisioned to make all the claimed drafts active.
    pub fn units(&self) -> BTreeSet<Href> {
        self.0.keys().map(Href::unit).collect()
    }

    /// Each claimed href, with whether it was deleted.
    pub fn hrefs(&self) -> impl Iterator<Item = (&Href, bool)> {
        self.0.iter().map(|(href, claims)| (href, claims.contains(&Claim::Deleted)))
    }

    pub fn mentions(&self, href: &Href) -> bool {
        self.0.contains_key(href)
    }

    pub fn cover(&self, change: &DraftChange) -> bool {
        let holds = |href: &Href, claim: &Claim| {
            self.0.get(href).is_some_and(|claims| claims.contains(claim))
        };
        holds(&change.href, &change.state)
            || holds(&change.href, &Claim::Unread)
            || holds(&change.href.unit(), &Claim::Whole)
    }
}

/// An object or a rule whose draft differs from the active policy.
#[derive(Clone, Debug)]
pub struct DraftChange {
    pub href: Href,
    pub state: Claim,
    /// The href of its last writer.
    pub author: Href,
    /// Names the object and its last writer.
    pub description: String,
}

/// The changes that provisioning `draft` would make. `active` is null for a new object.
pub fn changes(draft: &Json, active: &Json) -> Vec<DraftChange> {
    if draft.is_marked_for_deletion() {
        return vec![change(draft, Claim::Deleted)];
    }
    let (drafts, actives) = (with_rules(draft), with_rules(active));
    let mut changes = Vec::new();
    for (href, object) in &drafts {
        let before =
            actives.get(href).map_or(Claim::Deleted, |it| Claim::Content(content_digest(it)));
        let after = if object.is_marked_for_deletion() {
            Claim::Deleted
        } else {
            Claim::Content(content_digest(object))
        };
        if after != before {
            changes.push(change(object, after));
        }
    }
    // A deleted rule may leave no trace in the draft. Its rule set then names the last writer.
    for href in actives.keys().filter(|href| !drafts.contains_key(*href)) {
        let author = draft.author();
        let description = format!("{href} (delete; rule set last written by {author})");
        changes.push(DraftChange {
            href: href.clone(),
            state: Claim::Deleted,
            author,
            description,
        });
    }
    changes
}

/// The object and any rules in it, by the hrefs of their drafts.
fn with_rules(object: &Json) -> BTreeMap<Href, &Json> {
    let all = [object].into_iter().chain(object.rules());
    all.map(|it| (it.href().draft(), it)).filter(|(href, _)| !href.is_empty()).collect()
}

fn change(draft: &Json, state: Claim) -> DraftChange {
    DraftChange {
        href: draft.href().draft(),
        state,
        author: draft.author(),
        description: describe(draft),
    }
}

pub fn describe(draft: &Json) -> String {
    let name = draft["name"].as_str().map(|name| format!(" {name:?}")).unwrap_or_default();
    let (href, change, user) = (draft.href(), draft.pending().unwrap_or_default(), draft.author());
    format!("{href}{name} ({change}; last written by {user} at {})", text(&draft["updated_at"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rule_set(version: &str, rules: &[(u8, bool)]) -> Json {
        let href = format!("/orgs/1/sec_policy/{version}/rule_sets/1");
        let rules: Vec<_> = rules
            .iter()
            .map(|(id, on)| json!({"href": format!("{href}/sec_rules/{id}"), "enabled": on}))
            .collect();
        json!({"href": href, "name": "web", "rules": rules})
    }

    #[test]
    fn each_added_edited_or_vanished_rule_needs_its_own_claim() {
        let draft = rule_set("draft", &[(1, true), (2, false), (4, true)]);
        let changes = changes(&draft, &rule_set("active", &[(1, true), (2, true), (3, true)]));
        assert_eq!(
            changes.iter().map(|change| change.href.id()).collect::<Vec<_>>(),
            ["2", "4", "3"]
        );

        let mut claims = Claims::default();
        claims.add(&draft.href(), Claim::Content(content_digest(&draft)));
        claims.add(&changes[0].href, Claim::Content(content_digest(&json!({"enabled": true}))));
        claims.add(&changes[2].href, Claim::Deleted);
        assert_eq!(
            changes.iter().map(|change| claims.cover(change)).collect::<Vec<_>>(),
            [false, false, true]
        );

        claims.add(&draft.href(), Claim::Whole);
        assert!(changes.iter().all(|change| claims.cover(change)));
    }
}
