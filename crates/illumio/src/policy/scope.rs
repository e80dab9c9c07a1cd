//! Scopes: sets of labels that pick out workloads.

use palisade_model::{Check, Codec, Json, Model};
use serde_json::json;

use crate::fields::items;
use crate::references::{LabelGroupRef, LabelRef};

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(label, label_group, exclusion))]
pub struct Scope {
    /// A label that workloads in the scope have; at most one of each key.
    #[field(set)]
    pub label: Vec<ScopeLabel>,
    /// A group, each of whose labels makes a scope of its own.
    #[field(set)]
    pub label_group: Vec<ScopeGroup>,
    /// Excludes every label and group of the block. Needs PCE 22.2.
    #[field(default = false)]
    pub exclusion: bool,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(exclusion))]
pub struct ScopeLabel {
    #[field(flatten)]
    pub label: LabelRef,
    /// Excludes this label, in a scope that includes another.
    pub exclusion: bool,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(exclusion))]
pub struct ScopeGroup {
    #[field(flatten)]
    pub group: LabelGroupRef,
    /// Excludes this group, in a scope that includes another.
    pub exclusion: bool,
}

impl Scope {
    /// The href of each label and label group, with whether it is excluded.
    pub fn members(&self) -> impl Iterator<Item = (&str, bool)> {
        self.own_members().map(|(href, excluded)| (href, excluded || self.exclusion))
    }

    fn own_members(&self) -> impl Iterator<Item = (&str, bool)> {
        let labels = self.label.iter().map(|member| (member.label.href.as_str(), member.exclusion));
        labels.chain(
            self.label_group.iter().map(|member| (member.group.href.as_str(), member.exclusion)),
        )
    }

    pub(crate) fn excludes(&self) -> bool {
        self.members().any(|(_, excluded)| excluded)
    }

    pub(crate) fn validate(&self, check: &mut Check, path: &str) {
        let excluded_singly = self.own_members().filter(|(_, excluded)| *excluded).count();
        let all = self.members().count();
        if self.exclusion && all == 0 {
            check.error(
                path,
                "`exclusion` needs a `label` or `label_group`; an empty scope is every workload.",
            );
        } else if excluded_singly > 0 && (self.exclusion || excluded_singly == all) {
            check.error(path, "To exclude every member of a scope, set `exclusion` on the scope and not on its members.");
        }
    }
}

/// The API holds a scope as a list of `{label or label_group, exclusion}`.
pub const SCOPES: Codec = Codec {
    encode: |scopes| items(&scopes).iter().map(encode).collect(),
    decode: |scopes| items(&scopes).iter().map(decode).collect(),
};

const MEMBER_KINDS: [&str; 2] = ["label", "label_group"];

fn encode(scope: &Json) -> Json {
    let mut members = Vec::new();
    for kind in MEMBER_KINDS {
        for member in items(&scope[kind]) {
            let reference = json!({"href": member["href"]});
            if scope["exclusion"] == true || member["exclusion"] == true {
                members.push(json!({kind: reference, "exclusion": true}));
            } else {
                members.push(json!({kind: reference}));
            }
        }
    }
    members.into()
}

fn decode(scope: &Json) -> Json {
    let is_excluded = |member: &Json| member["exclusion"] == true;
    let is_wholly_excluded = !items(scope).is_empty() && items(scope).iter().all(is_excluded);
    let [labels, groups] = MEMBER_KINDS.map(|kind| -> Json {
        let members = items(scope).iter().filter_map(|member| {
            let mut reference = member[kind].as_object()?.clone();
            reference
                .insert("exclusion".into(), (is_excluded(member) && !is_wholly_excluded).into());
            Some(reference)
        });
        members.collect()
    });
    json!({"label": labels, "label_group": groups, "exclusion": is_wholly_excluded})
}
