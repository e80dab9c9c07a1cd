//! Moving drafts into the active policy.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    bodies,
    collections::MOST_ROWS,
    message::{Call, Outcome, Reply, User, items, merge, text},
    objects::validate,
    shape::{Shape, object},
    store::{Object, Objects, Store, family, references, remove_family, stamp},
};

impl Store {
    /// The drafts that differ from the active policy, rules apart.
    pub fn pending_objects(&self) -> impl Iterator<Item = &Object> {
        self.objects
            .values()
            .filter(|object| object.is_pending() && object.kind.subset_key().is_some())
    }

    pub fn pending(&self) -> Reply {
        let mut pending = json!({});
        for Object { kind, body, .. } in self.pending_objects().take(MOST_ROWS) {
            let row = ["href", "name", "update_type", "updated_at", "updated_by", "caps"];
            let row: Value = row.into_iter().map(|key| (key, body[key].clone())).collect();
            match (kind.subset_key().unwrap_or_default(), self.profile.release()) {
                // Older releases show the singleton as an object.
                (key @ "firewall_settings", (..23, _)) => pending[key] = row,
                (key, _) => match pending[key].as_array_mut() {
                    Some(rows) => rows.push(row),
                    None => pending[key] = json!([row]),
                },
            }
        }
        Reply::new(200, pending)
    }

    pub fn provision(&mut self, call: &Call) -> Outcome {
        validate(
            &object([
                ("update_description", Shape::Text),
                ("change_subset", bodies::change_subset()),
            ]),
            &call.body,
        )?;
        let subset = self.subset_or_everything(&call.body["change_subset"])?;
        if subset.is_empty() {
            return Err(Reply::refusal("nothing_to_provision", "There are no pending changes"));
        }
        if let Some((needed, by)) = self.missing_dependencies(&subset).first() {
            return Err(Reply::refusal(
                "change_subset_not_closed",
                format!("{by} requires {needed}"),
            ));
        }
        Ok(Reply::new(201, self.commit(&subset, &call.body["update_description"], call.user)))
    }

    pub fn commit(&mut self, subset: &BTreeSet<String>, note: &Value, user: User) -> Value {
        for href in subset {
            let mut drafts: Vec<_> =
                family(&self.objects, href).filter(|draft| draft.is_live()).cloned().collect();
            drafts.iter_mut().for_each(|draft| draft.body["update_type"] = Value::Null);
            for objects in [&mut self.objects, &mut self.active] {
                replace_family(objects, href, &drafts);
            }
        }
        let number = self.policy_versions.len() + 1;
        let mut version = json!({
            "href": format!("{}/sec_policy/{number}", self.org), "version": number, "commit_message": note,
            "workloads_affected": 0, "object_counts": {},
        });
        merge(&mut version, &stamp("created", user));
        self.policy_versions.push(version.clone());
        version
    }

    pub fn revert(&mut self, body: &Value) -> Outcome {
        validate(&object([("change_subset", bodies::change_subset())]), body)?;
        for href in self.subset_or_everything(&body["change_subset"])? {
            let provisioned: Vec<_> = family(&self.active, &href).cloned().collect();
            replace_family(&mut self.objects, &href, &provisioned);
        }
        Ok(Reply::empty(204))
    }

    pub fn dependencies(&self, body: &Value) -> Outcome {
        let operation = Shape::Word(&["commit", "revert"]);
        validate(
            &object([("operation*", operation), ("change_subset*", bodies::change_subset())]),
            body,
        )?;
        let key = |href: &str| {
            self.objects.get(href).and_then(|object| object.kind.subset_key()).unwrap_or_default()
        };
        let missing =
            self.missing_dependencies(&self.subset_or_everything(&body["change_subset"])?);
        let rows = missing.iter().map(|(needed, by)| {
            json!({"dependency": {key(needed): {"href": needed}}, "required_by": {key(by): [{"href": by}]}})
        });
        Ok(Reply::new(200, rows.collect()))
    }

    /// An absent or empty subset means everyone's drafts.
    fn subset_or_everything(&self, subset: &Value) -> Outcome<BTreeSet<String>> {
        let mut hrefs = BTreeSet::new();
        for (key, rows) in subset.as_object().into_iter().flatten() {
            for href in items(rows).iter().map(|row| text(&row["href"])) {
                let object =
                    self.objects.get(href).filter(|object| object.kind.subset_key() == Some(key));
                if !object.ok_or_else(|| Reply::invalid_uri(href))?.is_pending() {
                    return Err(Reply::refusal(
                        "object_not_pending",
                        format!("{href} has no pending change"),
                    ));
                }
                hrefs.insert(href.to_owned());
            }
        }
        if hrefs.is_empty() {
            hrefs.extend(self.pending_objects().map(|object| object.href().to_owned()));
        }
        Ok(hrefs)
    }

    /// Pending objects outside the subset that it needs, each with the member that needs it.
    /// Only direct needs are named, so a client has to ask again.
    fn missing_dependencies(&self, subset: &BTreeSet<String>) -> BTreeSet<(String, String)> {
        let named_by = |objects: &Objects, href: &str| -> Vec<String> {
            family(objects, href)
                .filter(|object| object.is_live())
                .flat_map(|object| references(&object.body))
                .collect()
        };
        let is_needed = |object: &Object| match text(&object.body["update_type"]) {
            "create" => true,
            "update" => self.assumptions.edited_referents_are_dependencies,
            _ => false,
        };
        let mut missing = BTreeSet::new();
        for href in subset {
            let needed: Vec<String> = if self.objects.get(href).is_some_and(Object::is_live) {
                let named = named_by(&self.objects, href).into_iter();
                named.filter(|named| self.objects.get(named).is_some_and(is_needed)).collect()
            } else {
                let users = self.pending_objects().map(|user| user.href().to_owned());
                users.filter(|user| named_by(&self.active, user).contains(href)).collect()
            };
            missing.extend(
                needed
                    .into_iter()
                    .filter(|needed| !subset.contains(needed))
                    .map(|needed| (needed, href.clone())),
            );
        }
        missing
    }
}

fn replace_family(objects: &mut Objects, href: &str, family: &[Object]) {
    remove_family(objects, href);
    objects.extend(family.iter().map(|object| (object.href().to_owned(), object.clone())));
}
