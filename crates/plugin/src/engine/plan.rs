//! Planning. The order is the same for every resource: its own hook, then prior values wherever
//! they mean what is configured, then defaults and unknown outputs, then what forces replacement.

use anyhow::{Result, bail, ensure};
use palisade_model::equivalence::{field_satisfies, pair, satisfies};
use palisade_model::export::LEFT_OUT;
use palisade_model::{Field, Problem, Schema, Value};

use super::unfinished::{NOT_REFRESHED, Object, Resumption, is_unconfirmed};
use super::{Engine, Report, identity, with_defaults};
use crate::context::{Call, Draft};
use crate::wire::messages::{PlanRequest, PlanResponse};
use crate::wire::{diagnostics, value};
use crate::{Origin, ResourceType};

impl Engine {
    pub(super) fn plan(&self, request: PlanRequest) -> Result<PlanResponse> {
        let (resource, schema) = self.resource(&request.type_name)?;
        let prior = value::decode_object(schema, request.prior.as_ref())?;
        let config = value::decode_object(schema, request.config.as_ref())?;
        let custody = self.custody.clone();
        let call = Call { config, custody, ..Call::with_private(&request.private) };
        let mut draft = Draft::new(schema, &prior, call);
        let mut report = Report::new(schema, "plan", resource.name);

        let planned = report.attempt(|| {
            let before = (!prior.is_null()).then(|| with_defaults(schema, prior.clone()));
            if draft.call.config.is_null() {
                if let Some(state) = before.clone() {
                    (resource.plan_destroy)(state, self.client(), &mut draft)?;
                }
                let warning = before.and_then(resource.destroy_warning);
                draft.call.problems.extend(warning.map(|text| Problem::warning("", text)));
                self.plan_custody(resource, &mut draft)?;
                return Ok(Value::Null);
            }
            ensure!(self.client().is_none() || !is_unconfirmed(&prior), NOT_REFRESHED);
            refuse_left_out(schema, &draft.call.config)?;
            if prior.is_null() {
                self.offer_resumption(resource, &mut draft.call);
            }
            let config = with_defaults(schema, draft.call.config.clone());
            (resource.plan)(config, before, self.client(), &mut draft)?;
            self.plan_custody(resource, &mut draft)?;
            Ok(planned_object(&draft, resource.origin))
        });
        let planned = planned.unwrap_or_default();
        let replace =
            replaced_fields(&draft).filter_map(|it| diagnostics::path(schema, it.name)).collect();
        let (diagnostics, private) = report.finish(draft.call);
        Ok(PlanResponse {
            identity: if prior.is_null() { None } else { identity::of(schema, &planned) },
            planned: Some(value::encode_object(schema, planned)),
            replace,
            private,
            diagnostics,
            legacy_type_system: resource.origin == Origin::Inherited,
            deferred: self.deferral(request.capabilities),
        })
    }

    /// Terraform plans the replacement of a tainted object as it does any create, so each
    /// unfinished object that could become this one in place is offered.
    fn offer_resumption(&self, resource: &ResourceType, create: &mut Call) {
        let schema = (resource.schema)();
        let mut objects = self.unfinished.of_type(resource.name);
        objects.retain(|Object { state, private, .. }| {
            let call =
                Call { config: create.config.clone(), private: private.clone(), ..Call::default() };
            let mut draft = Draft::new(schema, state, call);
            let (config, prior) = (
                with_defaults(schema, create.config.clone()),
                with_defaults(schema, state.clone()),
            );
            (resource.plan)(config, Some(prior), None, &mut draft).is_ok()
                && replaced_fields(&draft).next().is_none()
        });
        if !objects.is_empty() {
            Resumption::offer(objects, schema, &create.config, &mut create.private);
        }
    }
}

/// Refuses the mark that an export writes in place of a secret. Under `ignore_changes`, Terraform
/// passes the server's value instead of the mark, so that case is let through.
fn refuse_left_out(schema: &Schema, config: &Value) -> Result<()> {
    for field in &schema.fields {
        if config.get(field.name).has_text(&|text| text.contains(LEFT_OUT)) {
            let message =
                format!("`{}` holds {LEFT_OUT:?}. Put the secret in its place.", field.name);
            bail!(Problem::error(field.name, message));
        }
    }
    Ok(())
}

fn planned_object(draft: &Draft, origin: Origin) -> Value {
    let Draft { schema, prior, call, overrides, .. } = draft;
    let changed = !satisfies(schema, &call.config, prior)
        || overrides.iter().any(|(name, value)| prior.get(name) != value);
    let prior = Some(*prior).filter(|prior| !prior.is_null());
    let mut planned = Planner { origin, changed }.object(schema, &call.config, prior);
    for (name, value) in overrides {
        planned.set(name, value.clone());
    }
    planned
}

pub(super) fn replaced_fields<'a>(draft: &'a Draft) -> impl Iterator<Item = &'static Field> + 'a {
    let Draft { schema, prior, call, replace, .. } = draft;
    schema.fields.iter().filter(move |field| {
        let is_update = !prior.is_null() && !call.config.is_null();
        let ruling = replace.iter().rfind(|(name, _)| *name == field.name).map(|(_, it)| *it);
        let changes =
            || !field_satisfies(field, call.config.get(field.name), prior.get(field.name));
        is_update && ruling.unwrap_or_else(|| field.replace && changes())
    })
}

#[derive(Clone, Copy)]
struct Planner {
    origin: Origin,
    changed: bool,
}

impl Planner {
    fn object(self, schema: &Schema, config: &Value, prior: Option<&Value>) -> Value {
        if *config == Value::Unknown {
            return Value::Unknown;
        }
        schema
            .object(|it| self.field(it, config.get(it.name), prior.map(|prior| prior.get(it.name))))
    }

    fn field(self, field: &Field, config: &Value, prior: Option<&Value>) -> Value {
        let inherited = self.origin == Origin::Inherited;
        if field.write_only {
            return Value::Null;
        }
        if field.is_left_to_server(config) && (inherited || config.is_null()) {
            return match prior {
                Some(prior) if !(self.changed && field.volatile) => prior.clone(),
                _ if field.block().is_some() => config.clone(),
                _ => Value::Unknown,
            };
        }
        // Terraform lets only the legacy type system plan a prior value where the configuration has
        // null, or prior blocks in place of the configured ones.
        let interchangeable = |prior: &Value| match field.block() {
            Some(_) => inherited,
            None => inherited || config.is_null() == prior.is_null(),
        };
        match (prior, field.block(), config) {
            (Some(prior), ..)
                if interchangeable(prior) && field_satisfies(field, config, prior) =>
            {
                prior.clone()
            }
            (_, Some(block), Value::List(items)) => {
                Value::List(self.blocks(field, block, items, prior.map_or(&[], Value::items)))
            }
            (_, _, Value::Null) => match &field.default {
                Some(default) => default.clone(),
                // As in upstream's states, so that expressions over these attributes keep working.
                None if inherited && !field.nullable && !field.sensitive => field.ty.zero(),
                None => Value::Null,
            },
            _ => config.clone(),
        }
    }

    fn blocks(
        self,
        field: &Field,
        block: &Schema,
        config: &[Value],
        prior: &[Value],
    ) -> Vec<Value> {
        let pairs = if field.is_unordered() && self.origin == Origin::Inherited {
            pair(block, config, prior)
        } else {
            (0..config.len()).map(Some).collect()
        };
        let plan = |(item, index): (&Value, Option<usize>)| {
            // The outputs of a changed block cannot be carried over.
            let same = index.and_then(|it| prior.get(it)).filter(|it| satisfies(block, item, it));
            Self { changed: false, ..self }.object(block, item, same)
        };
        config.iter().zip(pairs).map(plan).collect()
    }
}

#[cfg(test)]
mod tests {
    use palisade_model::{Json, Model, format};
    use serde_json::json;

    use super::*;

    #[derive(Model)]
    struct Server {
        #[field(computed)]
        id: String,
        #[field(volatile)]
        revision: String,
        #[field(required, replace, format = format::any_case)]
        name: String,
        #[field(default = "30s", format = format::duration)]
        timeout: String,
        note: String,
        #[field(write_only)]
        password: String,
    }

    fn object(members: Json) -> Value {
        let given = Value::from(members);
        Server::schema().object(|field| given.get(field.name).clone())
    }

    fn state() -> Value {
        object(json!({"id": "1", "revision": "7", "name": "web", "timeout": "30s"}))
    }

    fn draft(prior: &Value, config: Json) -> Draft<'_> {
        Draft::new(Server::schema(), prior, Call { config: object(config), ..Call::default() })
    }

    #[test]
    fn a_create_has_defaults_unknown_outputs_and_no_secret() {
        let create = draft(&Value::Null, json!({"name": "web", "password": "secret"}));
        for (origin, field, expected) in [
            (Origin::New, "id", Value::Unknown),
            (Origin::New, "timeout", "30s".into()),
            (Origin::New, "password", Value::Null),
            (Origin::New, "note", Value::Null),
            (Origin::Inherited, "note", "".into()),
        ] {
            assert_eq!(*planned_object(&create, origin).get(field), expected, "{field}");
        }
    }

    #[test]
    fn an_update_keeps_what_means_the_same() {
        let prior = state();
        for (config, field, expected) in [
            (json!({"name": "WEB"}), "name", Value::from("web")),
            (json!({"name": "web", "timeout": "30000ms"}), "timeout", "30s".into()),
            (json!({"name": "web", "timeout": "1m"}), "timeout", "1m".into()),
            (json!({"name": "web"}), "revision", "7".into()),
            (json!({"name": "web", "note": "new"}), "revision", Value::Unknown),
            (json!({"name": "web", "note": "new"}), "id", "1".into()),
        ] {
            let planned = planned_object(&draft(&prior, config.clone()), Origin::Inherited);
            assert_eq!(*planned.get(field), expected, "{field} for {config}");
        }
    }

    #[test]
    fn a_changed_field_replaces_unless_the_resource_rules_otherwise() {
        for (prior, name, rulings, expected) in [
            (state(), "api", vec![], vec!["name"]),
            (state(), "WEB", vec![], vec![]),
            (Value::Null, "api", vec![], vec![]),
            (state(), "api", vec![("name", false)], vec![]),
            (state(), "web", vec![("note", true)], vec!["note"]),
        ] {
            let draft = Draft { replace: rulings, ..draft(&prior, json!({"name": name})) };
            let replaced: Vec<_> = replaced_fields(&draft).map(|field| field.name).collect();
            assert_eq!(replaced, expected, "{name} with {:?}", draft.replace);
        }
    }
}
