//! The [`Object`] trait: what is particular to each type of PCE object. `resource` turns each into
//! a Terraform resource.

use anyhow::Result;
use palisade_model::equivalence::{field_satisfies, satisfies};
use palisade_model::{Bearing, Check, Field, Json, Model, Problem, Schema, Type, Value, api};
use palisade_plugin::{Context, Plan};
use serde_json::json;

use crate::fields::{HREF, ID, items};
use crate::kind::{self, Home, Kind};
use crate::row::Row;
use crate::{Client, Feature, Href, Saved, Session};

/// What a plan or an apply does to an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Create,
    Update,
    /// No argument changes.
    Keep,
}

pub trait Object: Model + Clone + Default + 'static {
    const TYPE: &str;
    const KIND: &Kind;
    /// Whether illumio/illumio-core has this type.
    const INHERITED: bool = true;
    const SCHEMA_VERSION: i64 = Self::INHERITED as i64;
    const IMPORTABLE: bool = true;

    /// Checks of the configuration beyond the field table's.
    fn validate(&self, _check: &mut Check) {}

    /// The features that this object uses and older PCEs lack.
    fn features(&self) -> Vec<Feature> {
        Vec::new()
    }

    /// Checks that need the PCE. During a plan they are skipped if the PCE cannot be read; before a
    /// write they must pass.
    fn preflight(&self, _session: &Session, _operation: Operation) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// Adjusts the plan of a create or update. `self` is the configuration.
    fn plan(&self, _prior: Option<&Self>, _plan: &mut Plan<Session>) -> Result<()> {
        Ok(())
    }

    /// Adjusts the plan that destroys it.
    fn plan_destroy(&self, _plan: &mut Plan<Session>) {}

    /// Runs after each refresh that found it.
    fn after_read(&self, _cx: &mut Context<Session>) {}

    /// Runs before a create or an update is sent.
    fn before_write(&self, _prior: Option<&Self>, _cx: &mut Context<Session>) -> Result<()> {
        Ok(())
    }

    /// Whether a member of the kind's collection is of this type.
    fn covers(_answer: &Json) -> bool {
        true
    }

    /// Whether every PCE comes with this object. Such objects are left out of lists and exports.
    fn is_built_in(&self) -> bool {
        false
    }

    fn fetch(&self, pce: &Client, href: &Href) -> Result<Option<Json>> {
        pce.read(href)
    }

    /// This object as the PCE's answer shows it. What the PCE does not give back stays as it is.
    fn with_answer(&self, answer: &Json) -> Result<Self> {
        overlay(self, answer)
    }

    fn create(&self, pce: &Client) -> Result<Saved> {
        let collection = collection_of(self, pce);
        if Self::KIND.is_singleton {
            return pce.put(&collection, &self.to_api()).map(|_| Saved::At(collection));
        }
        pce.create(&collection, &self.to_api(), &recognises(self))
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Saved> {
        put_changes(pce, prior, changes(prior, self))
    }

    /// A phrase that identifies it on the PCE without its href, if the PCE keeps its name unique.
    fn unique_name(&self) -> Option<String> {
        let parts: Vec<_> = Self::KIND.names.iter().map(|key| text_of(self, key)).collect();
        if !Self::KIND.has_unique_names() || parts.iter().any(String::is_empty) {
            return None;
        }
        Some(format!("the {} {:?}", Self::KIND.noun, parts.join(":")))
    }

    /// Whether destroying the resource leaves the object on the PCE.
    fn outlives_destroy(&self) -> bool {
        Self::KIND.is_singleton
    }

    fn destroy_warning(&self) -> Option<String> {
        if !Self::KIND.is_singleton {
            return None;
        }
        let noun = Self::KIND.noun;
        Some(format!("The PCE keeps its {noun} as they are; Terraform only forgets them."))
    }

    fn delete(&self, href: &Href, cx: &mut Context<Session>) -> Result<()> {
        let session = cx.client;
        if self.outlives_destroy() {
            Ok(())
        } else if Self::KIND.is_versioned() {
            session.delete_once_free(href, || session.provisioner.delete_draft(href))
        } else {
            session.delete_once_free(href, || session.pce.delete(href))
        }
    }

    /// Rewrites the state of an older schema version.
    fn upgrade(_state: &mut Json) {}
}

/// Every object of a type that is not deleted. `version` is `draft`, `active` or a version's number.
pub fn list<T: Object>(pce: &Client, version: &str) -> Result<Vec<T>> {
    members(pce, T::KIND, version)?
        .iter()
        .filter(|answer| T::covers(answer))
        .map(|answer| T::default().with_answer(answer))
        .collect()
}

pub(crate) fn members(pce: &Client, kind: &Kind, version: &str) -> Result<Vec<Json>> {
    let mut members = Vec::new();
    match kind.home {
        Home::Parent(&kind::RULE_SET, _) => {
            let key = if *kind == kind::RULE { "rules" } else { kind.collection };
            for rule_set in self::members(pce, &kind::RULE_SET, version)? {
                members.extend_from_slice(items(&rule_set[key]));
            }
        }
        Home::Parent(parent, _) => {
            for parent in self::members(pce, parent, version)? {
                members.extend(pce.list(&parent.href().join(kind.collection), &[])?);
            }
        }
        _ => members = pce.list(&pce.collection(kind, "").in_version(version), &[])?,
    }
    members.retain(|member| !member.is_marked_for_deletion());
    Ok(members)
}

/// A copy of `object`, with each field that the PCE holds replaced by its value in `answer`.
pub(crate) fn overlay<T: Object>(object: &T, answer: &Json) -> Result<T> {
    let mut value = api::decode_over(T::schema(), answer, object.to_value())?;
    T::schema().fill_defaults(&mut value);
    fill_null_map_members(T::schema(), &mut value);
    // Singletons may come without an href.
    if value.get(ID).is_zero() {
        let id = object.to_value().get(ID).clone();
        value.set(HREF, id.clone());
        value.set(ID, id);
    }
    if let (Home::Parent(_, field), Some(own)) =
        (&T::KIND.home, value.get(ID).as_str().map(Href::from))
    {
        let parent = if T::KIND.is_singleton { own.collection() } else { own.parent() };
        value.set(field, parent.as_str().into());
    }
    Ok(T::from_value(value))
}

/// Shows a null member of a map as `""`, as upstream does, so that `ven["name"]` keeps working.
pub(crate) fn fill_null_map_members(schema: &Schema, object: &mut Value) {
    let Value::Map(members) = object else { return };
    for field in &schema.fields {
        if let Some(value) = members.get_mut(field.name) {
            fill_within(&field.ty, value);
        }
    }
}

fn fill_within(ty: &Type, value: &mut Value) {
    match (ty, value) {
        (Type::Object(schema), object) => fill_null_map_members(schema, object),
        (Type::List(element) | Type::Set(element), Value::List(items)) => {
            for item in items {
                fill_within(element, item);
            }
        }
        (Type::Map(element), Value::Map(members)) => {
            for member in members.values_mut().filter(|member| member.is_null()) {
                *member = element.zero();
            }
        }
        _ => {}
    }
}

/// A function that tells whether an object in the PCE's answer has all that `wanted` configures.
pub(crate) fn recognises<T: Object>(wanted: &T) -> impl Fn(&Json) -> bool {
    move |answer| {
        wanted
            .with_answer(answer)
            .is_ok_and(|found| satisfies(T::schema(), &wanted.to_value(), &found.to_value()))
    }
}

pub(crate) fn bears_on_access(field: &Field) -> bool {
    !field.is_output() && field.bearing != Some(Bearing::Inert)
}

pub(crate) fn text_of(object: &impl Model, field: &str) -> String {
    object.to_value().text_in(field).to_owned()
}

pub(crate) fn id_of(object: &impl Model) -> Href {
    text_of(object, ID).into()
}

pub(crate) fn with_text<T: Model>(object: &T, field: &str, text: &str) -> T {
    let mut value = object.to_value();
    value.set(field, text.into());
    T::from_value(value)
}

pub(crate) fn collection_of<T: Object>(object: &T, pce: &Client) -> Href {
    match T::KIND.home {
        Home::Parent(_, field) => {
            pce.collection(T::KIND, &Href::from(text_of(object, field)).draft())
        }
        _ => pce.collection(T::KIND, ""),
    }
}

pub(crate) fn put_changes(pce: &Client, prior: &impl Model, changes: Json) -> Result<Saved> {
    let href = id_of(prior).draft();
    if changes != json!({}) {
        pce.put(&href, &changes)?;
    }
    Ok(Saved::At(href))
}

/// Adds to the body of a PUT that the list `key` is now empty.
pub(crate) fn clear_list(changes: &mut Json, key: &str) {
    if let Some(keys) = changes.as_object_mut() {
        keys.insert(key.into(), json!([]));
    }
}

/// The body of a PUT that turns `prior` into `wanted`. The PCE leaves absent keys alone, so a
/// removed value has to be cleared explicitly.
pub(crate) fn changes<T: Model>(prior: &T, wanted: &T) -> Json {
    let (body, prior, wanted) = (wanted.to_api(), prior.to_value(), wanted.to_value());
    let mut changes = serde_json::Map::new();
    for field in &T::schema().fields {
        let Some(key) = field.api_name else { continue };
        if !field_satisfies(field, wanted.get(field.name), prior.get(field.name))
            && let Some(value) = body.get(key).cloned().or_else(|| cleared(field, &body))
        {
            changes.insert(key.into(), value);
        }
    }
    changes.into()
}

/// The fields that the PCE clears when it is sent null, and not an empty value.
pub(crate) const CLEARED_BY_NULL: [&str; 5] = [
    "external_data_set",
    "external_data_reference",
    "service_principal_name",
    "agent_to_pce_certificate_authentication_id",
    "agent_software_release",
];

/// The fields that the PCE refuses empty. Each is cleared by setting its alternative.
pub(crate) const ALTERNATIVES: [&str; 4] =
    ["service", "service_ports", "windows_services", "remote_syslog"];

/// The value that clears a field in a PUT. `None` if setting the field's alternative clears it.
fn cleared(field: &Field, body: &Json) -> Option<Json> {
    let is_superseded = field.single || ALTERNATIVES.iter().any(|it| body.get(it).is_some());
    if ALTERNATIVES.contains(&field.name) && is_superseded {
        return None;
    }
    Some(match field.ty {
        _ if CLEARED_BY_NULL.contains(&field.name) => Json::Null,
        Type::String => json!(field.one_of.first().unwrap_or(&"")),
        Type::List(_) | Type::Set(_) if field.single => json!({}),
        Type::List(_) | Type::Set(_) => json!([]),
        _ => field.ty.zero().to_json(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{DenyRule, Service};

    fn body<T: Object>(prior: Json, wanted: Json) -> Json {
        let [prior, wanted] = [prior, wanted].map(|it| T::default().with_answer(&it).unwrap());
        changes(&prior, &wanted)
    }

    #[test]
    fn an_update_sends_what_changed_and_clears_what_was_removed() {
        let tcp = json!({"name": "a", "service_ports": [{"proto": 6}]});
        let windows = json!([{"service_name": "w"}]);
        for (prior, wanted, expected) in [
            (tcp.clone(), tcp.clone(), json!({})),
            (
                json!({"name": "a", "description": "d"}),
                json!({"name": "b"}),
                json!({"name": "b", "description": ""}),
            ),
            (json!({"external_data_set": "cmdb"}), json!({}), json!({"external_data_set": null})),
            (
                tcp,
                json!({"name": "a", "windows_services": windows}),
                json!({"windows_services": windows}),
            ),
        ] {
            assert_eq!(body::<Service>(prior, wanted), expected);
        }
        let corporate = body::<DenyRule>(json!({"network_type": "all"}), json!({}));
        assert_eq!(corporate, json!({"network_type": "brn"}));
    }
}
