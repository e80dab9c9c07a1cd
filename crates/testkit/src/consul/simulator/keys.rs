//! `/v1/kv` and `/v1/txn`. Each namespace but the default is a hidden folder of the real store.

use serde_json::Value;

use super::tenancy::Place;
use super::values::{items_mut, text};
use super::{Call, Outcome, Refusal, Release};
use crate::server::Reply;

const HIDDEN: &str = "~namespaces/";

impl Call<'_> {
    pub(super) fn keys(&self) -> Outcome {
        let place = self.place()?;
        let path = self.request.decoded_path();
        let key = path.strip_prefix("/v1/kv/").unwrap_or_default();
        let is_invalid = key != key.trim() || key.split('/').any(|part| part == "..");
        if self.release >= Release::Newest && is_invalid {
            return Err(Refusal::new(400, "invalid key name"));
        }
        let mut request = self.request.clone();
        let folder = folder_of(&place);
        request.path = request.path.replacen("/v1/kv/", &format!("/v1/kv/{folder}"), 1);
        let reply = self.pass_on(request);
        if self.request.method != "GET" || self.request.param("raw").is_some() {
            return Ok(reply);
        }
        Ok(reply.edit_json(|found| {
            let Some(list) = found.as_array_mut() else { return };
            list.retain_mut(|item| {
                let name = if item.is_string() { item } else { &mut item["Key"] };
                *name = name.as_str().and_then(|it| it.strip_prefix(&folder)).into();
                name.as_str().is_some_and(|name| !name.starts_with(HIDDEN))
            });
        }))
    }

    /// In a transaction, only each operation's own namespace counts, not the request's or the
    /// token's.
    pub(super) fn transaction(&self) -> Reply {
        let mut operations = self.request.json();
        for pair in items_mut(&mut operations, "").filter_map(|it| it.get_mut("KV")) {
            pair["Key"] = (folder_of(&Place::of(pair)) + text(pair, "Key")).into();
        }
        let reply = self.pass_on(self.request.clone().with_body(operations.to_string()));
        reply.edit_json(|outcome| {
            for pair in items_mut(outcome, "/Results").filter_map(|it| it.get_mut("KV")) {
                unhide(pair);
            }
        })
    }
}

fn folder_of(place: &Place) -> String {
    if *place == Place::default() {
        return String::new();
    }
    format!("{HIDDEN}{}/{}/", place.partition, place.namespace)
}

fn unhide(pair: &mut Value) {
    let within = text(pair, "Key").strip_prefix(HIDDEN).and_then(|it| it.splitn(3, '/').nth(2));
    if let Some(key) = within.map(String::from) {
        pair["Key"] = key.into();
    }
}
