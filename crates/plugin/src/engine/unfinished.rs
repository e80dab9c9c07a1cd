//! Creates that failed after the object existed, or may have.
//!
//! Terraform taints such an object, and plans to destroy it and create another. That would take a
//! deny away for a moment, and give a token a new secret. So the engine finishes the create:
//!
//! 1. The failed create leaves a [`Mark`] in private state.
//! 2. The next refresh sees the mark, and remembers the object.
//! 3. The plan of its replacement gets a [`Resumption`], which Terraform hands to the destroy.
//! 4. The destroy sets the object aside, and the create takes it up.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use palisade_model::{Json, Schema, Value};
use palisade_output::warn;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Engine, guarded, with_defaults};
use crate::catalog::AnyClient;
use crate::context::Call;
use crate::{Private, ResourceType};

const MARK: &str = "unfinished_create";
const RESUMPTION: &str = "resume";

pub const NOT_REFRESHED: &str = "an earlier run could not tell whether it created this. Plan again \
                                 without `-refresh=false`, which finds out.";

#[derive(Default, Serialize, Deserialize)]
pub struct Mark {
    /// Set until the server has shown the object. Meanwhile the state's `id` is empty.
    pub unconfirmed: Option<Unconfirmed>,
}

#[derive(Serialize, Deserialize)]
pub struct Unconfirmed {
    pub id: String,
    pub clue: Json,
}

#[derive(Serialize, Deserialize)]
pub struct Resumption {
    /// The private state of each unfinished object that the create could take up, by id.
    objects: BTreeMap<String, Private>,
    successor: Fingerprint,
}

/// Tells one configuration from others of its type, by the arguments that a plan knew.
#[derive(Serialize, Deserialize)]
struct Fingerprint {
    fields: Vec<String>,
    digest: u64,
}

#[derive(Clone)]
pub struct Object {
    pub type_name: &'static str,
    pub state: Value,
    pub private: Private,
}

#[derive(Default)]
pub struct Unfinished {
    refreshed: Mutex<Vec<Object>>,
    /// Objects that are in no state, each with the create that is to take it up.
    set_aside: Mutex<Vec<(Object, Option<Fingerprint>)>>,
}

impl Mark {
    pub fn take(private: &mut Private) -> Option<Self> {
        take(private, MARK)
    }

    pub fn store(&self, private: &mut Private) {
        private.insert(MARK.into(), serde_json::json!(self));
    }
}

impl Resumption {
    pub fn take(private: &mut Private) -> Option<Self> {
        take(private, RESUMPTION)
    }

    pub fn offer(objects: Vec<Object>, schema: &Schema, config: &Value, private: &mut Private) {
        let known =
            schema.fields.iter().filter(|it| !it.write_only && config.get(it.name).is_known());
        let fields: Vec<_> = known.map(|field| field.name.to_owned()).collect();
        let resumption = Self {
            objects: objects
                .into_iter()
                .map(|it| (id_of(&it.state).to_owned(), it.private))
                .collect(),
            successor: Fingerprint { digest: digest(config, &fields), fields },
        };
        private.insert(RESUMPTION.into(), serde_json::json!(resumption));
    }
}

impl Unfinished {
    pub fn remember(&self, object: Object) {
        self.refreshed.lock().push(object);
    }

    pub fn of_type(&self, name: &str) -> Vec<Object> {
        self.refreshed.lock().iter().filter(|it| it.type_name == name).cloned().collect()
    }

    /// Keeps `state` for the create that follows, if `offer` names it. Returns whether it did.
    pub fn set_aside(&self, resource: &ResourceType, state: &Value, mut offer: Resumption) -> bool {
        let Some(private) = offer.objects.remove(id_of(state)) else { return false };
        let object = Object { type_name: resource.name, state: state.clone(), private };
        self.set_aside.lock().push((object, Some(offer.successor)));
        true
    }

    pub fn take_up(&self, resource: &ResourceType, config: &Value) -> Option<Object> {
        let mut waiting = self.set_aside.lock();
        let position = waiting.iter().position(|(object, successor)| {
            object.type_name == resource.name
                && successor.as_ref().is_some_and(|it| it.digest == digest(config, &it.fields))
        })?;
        Some(waiting.swap_remove(position).0)
    }

    /// Keeps an object that was created after Terraform hung up, so that it is abandoned at exit.
    pub fn disown(&self, object: Object) {
        self.set_aside.lock().push((object, None));
    }
}

impl Engine {
    /// Calls [`crate::Resource::abandon`] for each object that no state records.
    pub(super) fn abandon_leftovers(&self, client: &AnyClient) {
        let leftovers = std::mem::take(&mut *self.unfinished.set_aside.lock());
        for (Object { type_name, state, private }, _) in leftovers {
            let abandon = || {
                let (resource, schema) = self.resource(type_name)?;
                let mut call = Call { private, ..Call::default() };
                let mark = Mark::take(&mut call.private).unwrap_or_default();
                match confirmed(resource, with_defaults(schema, state), &mark, client, &mut call)? {
                    Some(state) => (resource.abandon)(state, client, &mut call),
                    None => Ok(()),
                }
            };
            if let Err(error) = palisade_http::clean_up(|| guarded(abandon)) {
                warn(format!("[ERROR] a {type_name} may be left in no state: {error:#}"));
            }
        }
    }
}

/// Gives `state` back. If the create was unconfirmed, it asks the server whether the object exists.
pub fn confirmed(
    resource: &ResourceType,
    mut state: Value,
    mark: &Mark,
    client: &AnyClient,
    call: &mut Call,
) -> Result<Option<Value>> {
    let Some(Unconfirmed { id, clue }) = &mark.unconfirmed else { return Ok(Some(state)) };
    state.set("id", id.as_str().into());
    (resource.recover)((state, clue.clone()), client, call)
}

pub fn is_unconfirmed(state: &Value) -> bool {
    state.get("id").as_str() == Some("")
}

pub fn id_of(state: &Value) -> &str {
    state.get("id").as_str().unwrap_or_default()
}

fn take<T: DeserializeOwned>(private: &mut Private, key: &str) -> Option<T> {
    serde_json::from_value(private.remove(key)?).ok()
}

fn digest(config: &Value, fields: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for field in fields {
        config.get(field).to_json().to_string().hash(&mut hasher);
    }
    hasher.finish()
}
