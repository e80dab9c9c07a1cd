//! The calls that produce state without changing anything: refresh, import, upgrade, move, list.

use anyhow::{Context, Result, ensure};
use palisade_model::equivalence::reconcile;
use palisade_model::{Json, Schema, Value};

use super::unfinished::{Mark, Object, confirmed};
use super::{Engine, Report, identity, with_defaults};
use crate::context::Call;
use crate::wire::messages::*;
use crate::wire::value;
use crate::{Origin, ResourceType};

impl Engine {
    pub(super) fn read(&self, request: ReadRequest) -> Result<ReadResponse> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let prior = value::decode_object(schema, request.state.as_ref())?;
        let mut call = Call::with_private(&request.private);
        let mut report = Report::new(schema, "read", resource.name);
        let mut mark = Mark::take(&mut call.private);
        let found = self.client().and_then(|client| {
            let state = with_defaults(schema, prior.clone());
            report.attempt(|| match mark.as_ref().filter(|mark| mark.unconfirmed.is_some()) {
                Some(mark) => confirmed(resource, state, mark, client, &mut call),
                None => (resource.read)(state, client, &mut call),
            })
        });
        let state = match found {
            Some(Some(fresh)) => {
                let state = state_to_store(resource, &prior, fresh);
                if let Some(mark) = &mut mark {
                    mark.unconfirmed = None;
                    let (state, private) = (state.clone(), call.private.clone());
                    self.unfinished.remember(Object { type_name: resource.name, state, private });
                }
                state
            }
            Some(None) => Value::Null,
            None => prior,
        };
        if let Some(mark) = mark {
            mark.store(&mut call.private);
        }
        let (diagnostics, private) = report.finish(call);
        Ok(ReadResponse {
            identity: identity::of(schema, &state),
            state: Some(value::encode_object(schema, state)),
            diagnostics,
            private,
            deferred: self.deferral(request.capabilities),
        })
    }

    pub(super) fn import(&self, request: ImportRequest) -> Result<ImportResponse> {
        if let Some(deferred) = self.deferral(request.capabilities) {
            return Ok(ImportResponse { deferred: Some(deferred), ..Default::default() });
        }
        let (resource, schema) = self.resource(&request.type_name)?;
        let mut call = Call::default();
        let mut report = Report::new(schema, "import", resource.name);
        let stub = report.attempt(|| {
            let id = match &request.identity {
                Some(named) if request.id.is_empty() => {
                    let named = identity::decode(schema, named)?;
                    match named.get("id").as_str() {
                        Some(id) if !identity::is_declared(schema) => id.to_owned(),
                        _ => (resource.import_id)(with_defaults(schema, named)),
                    }
                }
                _ => request.id,
            };
            Ok(adopt(resource, (resource.import)(id, self.required_client()?, &mut call)?))
        });
        let (diagnostics, private) = report.finish(call);
        let imported = stub.map(|state| Imported {
            type_name: request.type_name,
            identity: identity::of(schema, &state),
            state: Some(value::encode_object(schema, state)),
            private,
        });
        Ok(ImportResponse { imported: imported.into_iter().collect(), diagnostics, deferred: None })
    }

    pub(super) fn upgrade(&self, request: UpgradeRequest) -> Result<UpgradeResponse> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let mut report = Report::new(schema, "open the state of", resource.name);
        let state = report.attempt(|| {
            ensure!(
                request.version <= resource.version,
                "a newer provider wrote it; upgrade Palisade"
            );
            let mut stored = stored_json(request.raw)?;
            if request.version < resource.version {
                (resource.upgrade)(request.version, &mut stored);
            }
            let stored = Value::from(stored);
            self.note_stored(resource, &stored);
            Ok(value::encode_object(schema, stored))
        });
        Ok(UpgradeResponse { state, diagnostics: report.diagnostics })
    }

    pub(super) fn upgrade_identity(
        &self,
        request: UpgradeRequest,
    ) -> Result<UpgradeIdentityResponse> {
        let (_, schema) = self.resource(&request.type_name)?;
        let identity = identity::of(schema, &stored_json(request.raw)?.into());
        Ok(UpgradeIdentityResponse { identity, diagnostics: Vec::new() })
    }

    pub(super) fn move_state(&self, request: MoveRequest) -> Result<MoveResponse> {
        let (resource, schema) = self.resource(&request.target_type)?;
        let mut report = Report::new(schema, "move to", resource.name);
        let state = report.attempt(|| {
            let mut stored = stored_json(request.source_state)?;
            if request.source_type == resource.name {
                // The same type, from this provider under another address.
                if request.source_version < resource.version {
                    (resource.upgrade)(request.source_version, &mut stored);
                }
                return Ok(stored.into());
            }
            let moved =
                (resource.moved_from)(&request.source_type, &stored)?.with_context(|| {
                    format!(
                        "no `{}` can become one; use `removed` and `import` blocks",
                        request.source_type
                    )
                })?;
            Ok(adopt(resource, moved))
        });
        Ok(MoveResponse {
            identity: state.as_ref().and_then(|state| identity::of(schema, state)),
            state: state.map(|state| value::encode_object(schema, state)),
            diagnostics: report.diagnostics,
        })
    }

    pub(super) fn list(&self, request: ListRequest) -> Result<Vec<ListEvent>> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let list = resource.list.context("this type cannot be listed")?;
        let mut report = Report::new(schema, "list", resource.name);
        let Some(found) = report.attempt(|| list(self.required_client()?)) else {
            return Ok(vec![ListEvent { diagnostics: report.diagnostics, ..Default::default() }]);
        };
        let limit = usize::try_from(request.limit).ok().filter(|limit| *limit > 0);
        let events = found.into_iter().take(limit.unwrap_or(usize::MAX)).map(|listed| {
            let object = reconcile(schema, &Value::Null, adopt(resource, listed.object));
            ListEvent {
                identity: identity::of(schema, &object),
                display_name: listed.display_name,
                object: request.include_object.then(|| value::encode_object(schema, object)),
                diagnostics: Vec::new(),
            }
        });
        Ok(events.collect())
    }
}

/// The state to store for what resource code returned, given the prior state or the plan.
pub(super) fn state_to_store(resource: &ResourceType, reference: &Value, fresh: Value) -> Value {
    reconcile((resource.schema)(), reference, complete(resource, fresh))
}

fn complete(resource: &ResourceType, mut object: Value) -> Value {
    if object.get("id").is_zero() {
        object.set("id", (resource.import_id)(object.clone()).into());
    }
    if resource.origin == Origin::New {
        unset_zero_arguments((resource.schema)(), &mut object);
    }
    object
}

/// The state of an object that has no configuration yet.
fn adopt(resource: &ResourceType, mut object: Value) -> Value {
    let schema = (resource.schema)();
    default_local_fields(schema, &mut object);
    for field in schema.fields.iter().filter(|field| field.write_only) {
        object.set(field.name, Value::Null);
    }
    complete(resource, object)
}

/// Gives `local` fields their defaults, since the server cannot say what they were set to.
fn default_local_fields(schema: &Schema, object: &mut Value) {
    for field in schema.fields.iter().filter(|field| field.api_name.is_none()) {
        if let Some(default) = &field.default
            && object.get(field.name).is_zero()
        {
            object.set(field.name, default.clone());
        }
    }
}

fn unset_zero_arguments(schema: &Schema, object: &mut Value) {
    let Value::Map(members) = object else { return };
    for field in schema.fields.iter().filter(|field| !field.computed) {
        match (members.get_mut(field.name), field.block()) {
            (Some(Value::List(items)), Some(block)) => {
                for item in items.iter_mut() {
                    unset_zero_arguments(block, item);
                }
            }
            (Some(value), None) if value.is_zero() && !field.required && field.zero_is_unset() => {
                *value = field.default.clone().unwrap_or_default();
            }
            _ => {}
        }
    }
}

fn stored_json(raw: Option<RawState>) -> Result<Json> {
    let raw = raw.filter(|raw| !raw.json.is_empty()).context(
        "it has the flat form of Terraform 0.11. Run `terraform apply -refresh-only` once with the \
         upstream provider, which rewrites it.",
    )?;
    serde_json::from_slice(&raw.json).context("it is not valid JSON")
}
