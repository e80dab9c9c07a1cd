//! A PCE's objects as JSON, so that a test can start from what another client left there.

use serde_json::{Value, json};

use crate::{
    Pce,
    kind::Kind,
    message::{items, text},
    store::{Object, Objects, up},
};

impl Pce {
    pub fn snapshot(&self) -> Value {
        let store = self.store.lock();
        let rows = |objects: &Objects| -> Value {
            objects.values().map(|it| json!({"serial": it.serial, "body": it.body})).collect()
        };
        json!({"objects": rows(&store.objects), "active": rows(&store.active)})
    }

    /// Replaces all objects with those of a [`Pce::snapshot`] of the same profile.
    pub fn restore(&self, snapshot: &Value) {
        let mut store = self.store.lock();
        let org = format!("{}/", store.org);
        let read = |row: &Value| {
            let href = text(&row["body"]["href"]);
            // A singleton's kind is that of the one that every PCE starts with.
            let seeded = store.objects.get(href).map(|object| object.kind);
            let kind = Kind::of_collection(up(href).strip_prefix(&org).unwrap_or_default());
            let (serial, body) = (row["serial"].as_u64()?, row["body"].clone());
            Some((href.to_owned(), Object { kind: kind.or(seeded)?, serial, body }))
        };
        let [objects, active] = ["objects", "active"]
            .map(|key| items(&snapshot[key]).iter().filter_map(read).collect::<Objects>());
        store.serial = objects.values().map(|object| object.serial).max().unwrap_or_default();
        (store.objects, store.active) = (objects, active);
    }
}
