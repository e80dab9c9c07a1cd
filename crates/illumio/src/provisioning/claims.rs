//! Which pending changes are ours. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use palisade_model::Json;

use super::revision::content_digest;
use crate::fields::{items, text};
use crate::href;

/// A state in which a draft is ours to provision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It has the content with this digest.
    Content(String),
    Deleted,
    /// Any state: it was written, and the answer was lost.
    Unread,
    /// Any state, its rules included: a line of `hrefs.csv` about which nothing more is known.
    Whole,
}

/// Claims by the href of the draft.
#[derive(Clone, Debug, Default)]
pub struct Claims(BTreeMap<String, BTreeSet<Claim>>);

impl Claims {
    pub fn add(&mut self, href: &str, claim: Claim) {
        self.0.entry(href.to_owned()).or_default().insert(claim);
    }

    pub fn extend(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(href, claims)| self.0.entry(href).or_default().extend(claims));
    }

    /// Drops the claims that name no PCE, and so may be meant for another.
    pub fn forget_unattributed(&mut self) {
        self.0.retain(|_, claims| !claims.contains(&Claim::Whole));
    }

    /// What has to be provisioned to make all the claimed drafts active.
    pub fn units(&self) -> BTreeSet<String> {
        self.0.keys().map(|href| href::unit(href).to_owned()).collect()
    }

    /// Each claimed href, with whether it was deleted.
    pub fn hrefs(&self) -> impl Iterator<Item = (&String, bool)> {
        self.0.iter().map(|(href, claims)| (href, claims.contains(&Claim::Deleted)))
    }

    pub fn mentions(&self, href: &str) -> bool {
        self.0.contains_key(href)
    }

    pub fn cover(&self, change: &Change) -> bool {
        let holds = |href: &str, claim: &Claim| {
            self.0.get(href).is_some_and(|claims| claims.contains(claim))
        };
        holds(&change.href, &change.state)
            || holds(&change.href, &Claim::Unread)
            || holds(href::unit(&change.href), &Claim::Whole)
    }
}

/// An object or a rule whose draft differs from the active policy.
#[derive(Clone, Debug)]
pub struct Change {
    pub href: String,
    pub state: Claim,
    /// The href of its last writer.
    pub author: String,
    /// Names the object and its last writer.
    pub description: String,
}

/// All that provisioning `draft` would change. `active` is null for a new object.
pub fn changes(draft: &Json, active: &Json) -> Vec<Change> {
    if is_deleted(draft) {
        return vec![change(draft, Claim::Deleted)];
    }
    let (drafts, actives) = (with_rules(draft), with_rules(active));
    let edits = drafts.iter().filter_map(|(href, draft)| {
        let state =
            if is_deleted(draft) { Claim::Deleted } else { Claim::Content(content_digest(draft)) };
        let before = actives
            .get(href)
            .map_or(Claim::Deleted, |active| Claim::Content(content_digest(active)));
        (state != before).then(|| change(draft, state))
    });
    // A deleted rule may leave no trace in the draft, in which case its rule set names the last writer.
    let vanished = actives.keys().filter(|href| !drafts.contains_key(*href)).map(|href| Change {
        href: href.clone(),
        state: Claim::Deleted,
        author: author(draft),
        description: format!(
            "{href} (delete; rule set last written by {})",
            text(&draft["updated_by"]["href"])
        ),
    });
    edits.chain(vanished).collect()
}

fn is_deleted(draft: &Json) -> bool {
    draft["update_type"] == "delete"
}

fn with_rules(object: &Json) -> BTreeMap<String, &Json> {
    let all =
        [object].into_iter().chain(items(&object["rules"])).chain(items(&object["deny_rules"]));
    all.filter_map(|object| Some((href::draft(object["href"].as_str()?), object))).collect()
}

fn change(draft: &Json, state: Claim) -> Change {
    Change {
        href: href::draft(text(&draft["href"])),
        state,
        author: author(draft),
        description: describe(draft),
    }
}

fn author(draft: &Json) -> String {
    text(&draft["updated_by"]["href"]).to_owned()
}

pub fn describe(draft: &Json) -> String {
    let name = draft["name"].as_str().map(|name| format!(" {name:?}")).unwrap_or_default();
    let (href, change, user) =
        (text(&draft["href"]), text(&draft["update_type"]), text(&draft["updated_by"]["href"]));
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
            changes.iter().map(|change| href::id(&change.href)).collect::<Vec<_>>(),
            ["2", "4", "3"]
        );

        let mut claims = Claims::default();
        claims.add(text(&draft["href"]), Claim::Content(content_digest(&draft)));
        claims.add(&changes[0].href, Claim::Content(content_digest(&json!({"enabled": true}))));
        claims.add(&changes[2].href, Claim::Deleted);
        assert_eq!(
            changes.iter().map(|change| claims.cover(change)).collect::<Vec<_>>(),
            [false, false, true]
        );

        claims.add(text(&draft["href"]), Claim::Whole);
        assert!(changes.iter().all(|change| claims.cover(change)));
    }
}
