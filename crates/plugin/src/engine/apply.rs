//! Applying a plan, and checking that the server holds what it said.

use anyhow::{Result, bail};
use palisade_model::equivalence::{field_satisfies, satisfies};
use palisade_model::{Problem, Schema, Value};

use super::state::settle;
use super::{Engine, Report, identity, typed};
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

        let state = match report.attempt(|| self.write(resource, &prior, &planned, &mut call)) {
            Some(Value::Null) => Value::Null,
            Some(result) => {
                let state = settle(resource, &planned, result);
                report.attempt(|| verify(schema, &call.config, &planned, &state));
                state
            }
            None => match call.checkpoint.take() {
                Some(done) => {
                    settle(resource, if prior.is_null() { &planned } else { &prior }, done)
                }
                None => prior,
            },
        };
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
        call: &mut Call,
    ) -> Result<Value> {
        let (client, schema) = (self.required_client()?, (resource.schema)());
        let before = typed(schema, prior.clone());
        if planned.is_null() {
            return (resource.delete)(before, client, call).map(|()| Value::Null);
        }
        let mut after = typed(schema, planned.clone());
        for field in schema.fields.iter().filter(|field| field.write_only) {
            after.set(field.name, call.config.get(field.name).clone());
        }
        if prior.is_null() {
            (resource.create)(after, client, call)
        } else if only_respelled(schema, prior, planned) {
            Ok(planned.clone())
        } else {
            (resource.update)((after, before), client, call)
        }
    }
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
