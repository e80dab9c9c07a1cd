//! What a PCE object has to say for itself. `resource` makes a Terraform resource of it.

use anyhow::Result;
use palisade_model::equivalence::{field_satisfies, satisfies};
use palisade_model::{Bearing, Check, Field, Json, Model, Problem, Schema, Type, Value, api};
use palisade_plugin::{Context, Plan};
use serde_json::json;

use crate::fields::{items, text};
use crate::kind::{self, Home, Kind};
use crate::{Client, Feature, href};

/// The outcome of a write.
pub enum Written {
    /// The object, as the PCE now holds it.
    Whole(Json),
    /// Its href, from which it has yet to be read.
    At(String),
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

    /// What it uses that older PCEs lack.
    fn features(&self) -> Vec<Feature> {
        Vec::new()
    }

    /// Checks that need the PCE: best-effort at plan, and binding before a write.
    fn vet(&self, _pce: &Client, _prior: Option<&Self>, _changes: bool) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// Adjusts the plan of a create or update. `self` is the configuration.
    fn plan(&self, _prior: Option<&Self>, _plan: &mut Plan<Client>) -> Result<()> {
        Ok(())
    }

    /// Adjusts the plan that destroys it.
    fn plan_destroy(&self, _plan: &mut Plan<Client>) {}

    /// Runs after each refresh that found it.
    fn after_read(&self, _cx: &mut Context<Client>) {}

    /// Runs before an update is sent.
    fn before_update(&self, _prior: &Self, _cx: &mut Context<Client>) -> Result<()> {
        Ok(())
    }

    /// Whether a member of the kind's collection is of this type.
    fn covers(_answer: &Json) -> bool {
        true
    }

    /// Whether every PCE comes with it, so that it is nobody's to manage.
    fn is_built_in(&self) -> bool {
        false
    }

    fn fetch(&self, pce: &Client, href: &str) -> Result<Option<Json>> {
        pce.read(href)
    }

    /// The PCE's answer, with whatever of `self` the PCE does not give back.
    fn absorb(&self, answer: &Json) -> Result<Self> {
        overlay(self, answer)
    }

    fn create(&self, pce: &Client) -> Result<Written> {
        let collection = collection_of(self, pce);
        if Self::KIND.is_singleton {
            return pce.put(&collection, &self.to_api()).map(|_| Written::At(collection));
        }
        pce.create(&collection, &self.to_api(), &recognises(self))
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Written> {
        put_changes(pce, prior, changes(prior, self))
    }

    /// Names it in words that fit no other object on the PCE, if that can be done without its href.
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
        Self::KIND.is_singleton.then(|| {
            format!(
                "The PCE keeps its {} as they are; Terraform only forgets them.",
                Self::KIND.noun
            )
        })
    }

    fn delete(&self, href: &str, cx: &mut Context<Client>) -> Result<()> {
        let pce = cx.client;
        match Self::KIND {
            kind if kind.is_singleton => Ok(()),
            kind if kind.is_versioned() => pce.releasing(href, &|| pce.delete_draft(href)),
            _ => pce.releasing(href, &|| pce.delete(href)),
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
        .map(|answer| T::default().absorb(answer))
        .collect()
}

pub(crate) fn members(pce: &Client, kind: &Kind, version: &str) -> Result<Vec<Json>> {
    let mut members = Vec::new();
    match kind.home {
        Home::Parent(&kind::RULE_SET, _) => {
            let key = if *kind == kind::RULE { "rules" } else { kind.collection };
            self::members(pce, &kind::RULE_SET, version)?
                .iter()
                .for_each(|rule_set| members.extend_from_slice(items(&rule_set[key])));
        }
        Home::Parent(parent, _) => {
            for parent in self::members(pce, parent, version)? {
                members.extend(
                    pce.list(&format!("{}/{}", text(&parent["href"]), kind.collection), &[])?,
                );
            }
        }
        _ => members = pce.list(&href::in_version(&pce.collection(kind, ""), version), &[])?,
    }
    members.retain(|member| member["update_type"] != "delete");
    Ok(members)
}

/// `object` with the fields that the PCE holds taken from `answer`.
pub(crate) fn overlay<T: Object>(object: &T, answer: &Json) -> Result<T> {
    let mut value = api::decode_over(T::schema(), answer, object.to_value())?;
    T::schema().fill_defaults(&mut value);
    fill_null_map_members(T::schema(), &mut value);
    // Singletons may come without an href.
    if value.get("id").is_zero() {
        let id = object.to_value().get("id").clone();
        ["id", "href"].into_iter().for_each(|name| value.set(name, id.clone()));
    }
    if let (Home::Parent(_, field), Some(own)) = (&T::KIND.home, value.get("id").as_str()) {
        let parent = if T::KIND.is_singleton { href::collection(own) } else { href::parent(own) };
        value.set(field, parent.into());
    }
    Ok(T::from_value(value))
}

/// Upstream shows a null member of a map as `""`, and `ven["name"]` must not fail where it did not.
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

/// Tells whether an answer is what `wanted` asks for.
pub(crate) fn recognises<T: Object>(wanted: &T) -> impl Fn(&Json) -> bool {
    move |answer| {
        wanted
            .absorb(answer)
            .is_ok_and(|found| satisfies(T::schema(), &wanted.to_value(), &found.to_value()))
    }
}

pub(crate) fn bears_on_access(field: &Field) -> bool {
    !field.is_output() && field.bearing != Some(Bearing::Inert)
}

pub(crate) fn text_of(object: &impl Model, field: &str) -> String {
    object.to_value().get(field).as_str().unwrap_or_default().to_owned()
}

pub(crate) fn with_text<T: Model>(object: &T, field: &str, text: &str) -> T {
    let mut value = object.to_value();
    value.set(field, text.into());
    T::from_value(value)
}

pub(crate) fn collection_of<T: Object>(object: &T, pce: &Client) -> String {
    match T::KIND.home {
        Home::Parent(_, field) => pce.collection(T::KIND, &href::draft(&text_of(object, field))),
        _ => pce.collection(T::KIND, ""),
    }
}

pub(crate) fn put_changes(pce: &Client, prior: &impl Model, changes: Json) -> Result<Written> {
    let href = href::draft(&text_of(prior, "id"));
    if changes != json!({}) {
        pce.put(&href, &changes)?;
    }
    Ok(Written::At(href))
}

/// The body of a PUT. The PCE leaves absent keys alone, so what was removed has to be cleared.
pub(crate) fn changes<T: Model>(prior: &T, wanted: &T) -> Json {
    changed_keys(&T::schema().fields, &prior.to_value(), &wanted.to_value(), &wanted.to_api())
}

fn changed_keys(fields: &[Field], prior: &Value, wanted: &Value, body: &Json) -> Json {
    let changed =
        fields.iter().filter(|it| !field_satisfies(it, wanted.get(it.name), prior.get(it.name)));
    changed
        .filter_map(|field| {
            Some((
                field.api_name?,
                body.get(field.api_name?).cloned().or_else(|| cleared(field, body))?,
            ))
        })
        .collect()
}

/// What unsets a field; `None` where setting its alternative does that.
fn cleared(field: &Field, body: &Json) -> Option<Json> {
    const CLEARED_BY_NULL: [&str; 5] = [
        "external_data_set",
        "external_data_reference",
        "service_principal_name",
        "agent_to_pce_certificate_authentication_id",
        "agent_software_release",
    ];
    // The PCE takes none of these empty.
    const ALTERNATIVES: [&str; 4] =
        ["service", "service_ports", "windows_services", "remote_syslog"];
    Some(match field.ty {
        _ if ALTERNATIVES.contains(&field.name)
            && (field.single || ALTERNATIVES.iter().any(|it| body.get(it).is_some())) =>
        {
            return None;
        }
        _ if CLEARED_BY_NULL.contains(&field.name) => Json::Null,
        Type::String => json!(field.one_of.first().unwrap_or(&"")),
        Type::List(_) | Type::Set(_) if field.single => json!({}),
        Type::List(_) | Type::Set(_) => json!([]),
        _ => field.ty.zero().to_json(),
    })
}
