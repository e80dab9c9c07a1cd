//! Applying a plan, and checking that the server holds what it said.

use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use palisade_model::equivalence::{field_satisfies, satisfies};
use palisade_model::{Problem, Schema, Value};

use super::state::state_to_store;
use super::unfinished::{
    Mark, NOT_REFRESHED, Object, Resumption, Unconfirmed, confirmed, id_of, is_unconfirmed,
};
use super::{Engine, Report, identity, with_defaults};
use crate::catalog::AnyClient;
use crate::context::Call;
use crate::wire::messages::{ApplyRequest, ApplyResponse};
use crate::wire::value;
use crate::{Origin, ResourceType};

impl Engine {
    pub(super) fn apply(&self, request: ApplyRequest) -> Result<ApplyResponse> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let prior = value::decode_object(schema, request.prior.as_ref())?;
        let planned = value::decode_object(schema, request.planned.as_ref())?;
        let config = value::decode_object(schema, request.config.as_ref())?;
        let mut call = Call { config, ..Call::with_private(&request.private) };
        let verb = match (&prior, &planned) {
            (Value::Null, _) => "create",
            (_, Value::Null) => "delete",
            _ => "update",
        };
        let mut report = Report::new(schema, verb, resource.name);
        let is_create = prior.is_null();
        let old_mark = Mark::take(&mut call.private);
        let turn = self.open_custody(resource, &prior, &planned, &mut call);

        let write = || {
            if planned.is_null() && turn.is_superseded() {
                return Ok(Value::Null);
            }
            self.write(resource, &prior, &planned, old_mark.as_ref(), &mut call)
        };
        let outcome = report.attempt(write);
        let is_failed_destroy = outcome.is_none() && planned.is_null() && call.checkpoint.is_none();
        let mut state = match outcome {
            Some(Value::Null) => Value::Null,
            Some(result) => {
                let state = state_to_store(resource, &planned, result);
                report.attempt(|| verify(schema, &call.config, &planned, &state));
                state
            }
            None => match call.checkpoint.take() {
                Some(done) => {
                    state_to_store(resource, if prior.is_null() { &planned } else { &prior }, done)
                }
                None => prior,
            },
        };
        let has_failed = !report.diagnostics.is_empty();
        if !has_failed {
            turn.note_success();
        }
        self.close_custody(resource, turn, &state, &call.private);
        if has_failed && !state.is_null() {
            let mark =
                if is_create { Some(mark_unfinished(&mut state, &mut call)) } else { old_mark };
            if let Some(mark) = mark {
                mark.store(&mut call.private);
            }
        }
        if is_create && !state.is_null() && self.is_hung_up.load(Ordering::SeqCst) {
            let (state, private) = (state.clone(), call.private.clone());
            self.unfinished.disown(Object { type_name: resource.name, state, private });
        }
        // Answer a failed destroy with no object. Terraform then keeps the old state and its
        // private data. We could not return that data ourselves: the destroy of a replacement is
        // never given it.
        if is_failed_destroy {
            state = Value::Null;
        }
        let (diagnostics, private) = report.finish(call);
        Ok(ApplyResponse {
            identity: identity::of(schema, &state),
            state: Some(value::encode_object(schema, state)),
            private,
            diagnostics,
            legacy_type_system: resource.origin == Origin::Inherited,
        })
    }

    fn write(
        &self,
        resource: &ResourceType,
        prior: &Value,
        planned: &Value,
        mark: Option<&Mark>,
        call: &mut Call,
    ) -> Result<Value> {
        let (client, schema) = (self.required_client()?, (resource.schema)());
        let before = with_defaults(schema, prior.clone());
        let resumption = Resumption::take(&mut call.private);
        if planned.is_null() {
            if resumption.is_some_and(|it| self.unfinished.set_aside(resource, prior, it)) {
                return Ok(Value::Null);
            }
            let found = match mark {
                Some(mark) => confirmed(resource, before, mark, client, call)?,
                None if is_unconfirmed(prior) => bail!(NOT_REFRESHED),
                None => Some(before),
            };
            if let Some(found) = found {
                (resource.delete)(found, client, call)?;
            }
            return Ok(Value::Null);
        }
        let mut after = with_defaults(schema, planned.clone());
        for field in schema.fields.iter().filter(|field| field.write_only) {
            after.set(field.name, call.config.get(field.name).clone());
        }
        if prior.is_null() {
            match self.unfinished.take_up(resource, &call.config) {
                Some(found) => resume(resource, after, found, client, call),
                None => (resource.create)(after, client, call),
            }
        } else if only_respelled(schema, prior, planned) {
            Ok(planned.clone())
        } else {
            (resource.update)((after, before), client, call)
        }
    }
}

fn mark_unfinished(state: &mut Value, call: &mut Call) -> Mark {
    let Some(clue) = call.clue.take() else { return Mark::default() };
    let id = id_of(state).to_owned();
    state.set("id", "".into());
    Mark { unconfirmed: Some(Unconfirmed { id, clue }) }
}

fn resume(
    resource: &ResourceType,
    mut planned: Value,
    found: Object,
    client: &AnyClient,
    call: &mut Call,
) -> Result<Value> {
    let schema = (resource.schema)();
    for field in &schema.fields {
        if *planned.get(field.name) == Value::Unknown {
            planned.set(field.name, found.state.get(field.name).clone());
        }
    }
    (call.private, call.checkpoint) = (found.private, Some(found.state.clone()));
    let note = "A failed create was finished. An earlier run had made this object, so it was kept, \
                though the plan showed it as replaced.";
    let resumed = (resource.resume)((planned, with_defaults(schema, found.state)), client, call)?;
    call.problems.push(Problem::warning("", note));
    Ok(resumed)
}

/// Terraform also plans an update when null becomes `""`, or when only sensitivity changes.
fn only_respelled(schema: &Schema, prior: &Value, planned: &Value) -> bool {
    let mut outputs = schema.fields.iter().filter(|field| field.computed);
    satisfies(schema, planned, prior)
        && outputs.all(|it| planned.get(it.name) == prior.get(it.name))
}

fn verify(schema: &Schema, config: &Value, planned: &Value, state: &Value) -> Result<()> {
    for field in &schema.fields {
        let holds =
            |wanted: &Value| field_satisfies(field, wanted.get(field.name), state.get(field.name));
        if !holds(config) && !holds(planned) {
            let message = format!(
                "the server accepted the write, but what it holds for `{}` is not what is \
                 configured. It may be too old for that setting, or someone else wrote at the \
                 same moment. The state has the server's value, so a plan shows the difference.",
                field.name
            );
            bail!(Problem::error(field.name, message));
        }
    }
    Ok(())
}
