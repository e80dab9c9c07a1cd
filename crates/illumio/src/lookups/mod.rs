//! Data sources: one object by its href, or a filtered list.

mod catalog;
mod filters;
mod tables;

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use palisade_model::{Field, Json, Schema, Type, Value, api};
use palisade_plugin::Catalog;

use self::tables::Table;
use crate::client::PAGE;
use crate::digest::short_digest;
use crate::estate::with_virtual_service;
use crate::fields::{HREF, ID};
use crate::kind::{self, Home, Kind};
use crate::object::fill_null_map_members;
use crate::{Client, Session};

/// Upstream gives every data source this schema version.
const VERSION: i64 = 1;

// The fields that lists have besides their filters.
const MATCH_TYPE: &str = "match_type";
const POLICY_VERSION: &str = "pversion";
const MAX_RESULTS: &str = "max_results";
const ITEMS: &str = "items";

#[derive(Clone, Copy)]
pub struct Lookup {
    name: &'static str,
    kind: &'static Kind,
    table: fn() -> Table,
    /// For a list, its filters, separated by spaces. `match_type` applies to the first.
    filters: Option<&'static str>,
}

fn one(name: &'static str, kind: &'static Kind, table: fn() -> Table) -> Lookup {
    Lookup { name, kind, table, filters: None }
}

fn many(
    name: &'static str,
    kind: &'static Kind,
    table: fn() -> Table,
    filters: &'static str,
) -> Lookup {
    Lookup { name, kind, table, filters: Some(filters) }
}

pub(crate) fn register(catalog: &mut Catalog<Session>) {
    for lookup in catalog::all() {
        let schema = Arc::new(LazyLock::new(move || lookup.schema()));
        let table = Arc::clone(&schema);
        catalog.untyped_data_source(
            lookup.name,
            VERSION,
            move || Schema::clone(&table),
            move |config, cx| {
                let mut found = match lookup.filters {
                    None => lookup.read_one(&cx.client.pce, &schema, config)?,
                    Some(_) => lookup.read_many(&cx.client.pce, &schema, config)?,
                };
                fill_null_map_members(&schema, &mut found);
                Ok(object_with_zeros(&schema, found))
            },
        );
    }
}

impl Lookup {
    fn filters(&self) -> impl Iterator<Item = &'static str> {
        self.filters.unwrap_or_default().split_whitespace().flat_map(|name| match name {
            "external" => vec!["external_data_set", "external_data_reference"],
            _ => vec![name],
        })
    }

    /// The filter that `match_type` applies to.
    fn name_filter(&self) -> Option<&'static str> {
        self.filters().next().filter(|name| ["name", "value", "display_name"].contains(name))
    }

    /// The text is leaked, since a schema is built once and lives as long as the process.
    fn description(&self) -> &'static str {
        let noun = self.kind.noun;
        match self.filters {
            Some("") => format!("Lists every {noun}, however many there are."),
            Some(_) => {
                format!("Lists every {noun} that passes the filters, however many there are.")
            }
            None if self.kind.is_singleton => format!("Reads the PCE's {noun}."),
            None => format!("Reads one {noun} by its href."),
        }
        .leak()
    }

    fn schema(&self) -> Schema {
        let Some(_) = self.filters else {
            let mut schema = (self.table)().0;
            schema.description = self.description();
            if let Some(href) = schema.field_mut(HREF) {
                match self.kind {
                    &kind::FIREWALL_SETTINGS => {
                        href.optional().description =
                            "The href of the draft, which is the default, or of another version."
                    }
                    kind if kind.is_singleton => {}
                    _ => {
                        href.required().description =
                            "The href of the object to read, such as a resource's `href`."
                    }
                }
            }
            return schema;
        };
        let mut schema = Schema::new(self.description());
        schema.fields.extend(self.filters().map(filters::field));
        if self.name_filter().is_some() {
            let description = "With `exact`, the whole name (of a label, its value) must match, case included. The default is `partial`.";
            argument(&mut schema, MATCH_TYPE, description)
                .one_of(&["partial", "exact"])
                .default("partial");
        }
        match self.kind.home {
            Home::Policy => {
                argument(
                    &mut schema,
                    POLICY_VERSION,
                    "`draft`, `active`, or the number of a policy version.",
                )
                .format(policy_version)
                .default("draft");
            }
            Home::Parent(_, name) => {
                argument(&mut schema, name, "The href of the object that holds them.").required();
            }
            Home::Organization => {}
        }
        argument(
            &mut schema,
            MAX_RESULTS,
            "The most items to return. By default there is no limit.",
        )
        .range(1..=i64::MAX);
        argument(&mut schema, ID, "The path of the collection, or a digest of it and the filters.")
            .computed();
        schema
            .fields
            .push((self.table)().list_field(ITEMS, "The objects that match, in the PCE's order."));
        schema
    }

    fn read_one(&self, pce: &Client, schema: &Schema, config: Value) -> Result<Value> {
        let default = pce.collection(self.kind, "");
        let href = config.get(HREF).as_str().filter(|href| !href.is_empty()).unwrap_or(&default);
        check_href(self.kind, HREF, href)?;
        let answer =
            pce.read(href)?.with_context(|| format!("there is no {} at {href}", self.kind.noun))?;
        let mut found = self.decode(schema, answer)?;
        found.set(ID, href.into());
        found.set(HREF, href.into());
        Ok(found)
    }

    fn read_many(&self, pce: &Client, schema: &Schema, mut config: Value) -> Result<Value> {
        let given = |name: &str| config.get(name).as_str().filter(|text| !text.is_empty());
        let collection = match self.kind.home {
            Home::Parent(parent, name) => pce
                .collection(self.kind, check_href(parent, name, given(name).unwrap_or_default())?),
            _ => pce.collection(self.kind, "").in_version(given(POLICY_VERSION).unwrap_or("draft")),
        };
        let exact = match (self.name_filter(), given(MATCH_TYPE)) {
            (Some(key), Some("exact")) => given(key).map(|name| (key, name)),
            _ => None,
        };
        let limit = given(MAX_RESULTS).and_then(|limit| limit.parse().ok()).unwrap_or(usize::MAX);
        let parameters: Vec<_> = self
            .filters()
            .filter_map(|name| Some((filters::parameter(name), given(name)?)))
            .collect();
        let query: Vec<_> =
            parameters.iter().map(|(name, value)| (name.as_str(), *value)).collect();

        // The PCE matches substrings, so the exact match may come after any number of others.
        let mut rows = if exact.is_none() && limit <= PAGE {
            pce.first_page(&collection, &query)?
        } else {
            pce.list(&collection, &query)?
        };
        rows.retain(|row| exact.is_none_or(|(key, name)| row[key] == name));
        rows.truncate(limit);

        let element =
            schema.field(ITEMS).and_then(|items| items.ty.object()).context("a list has items")?;
        let items = rows.into_iter().map(|row| self.decode(element, row)).collect::<Result<_>>()?;
        let id: String = if query.is_empty() {
            collection.into()
        } else {
            short_digest(&format!("{collection}{query:?}"), 8)
        };
        config.set(ID, id.into());
        config.set(ITEMS, Value::List(items));
        Ok(config)
    }

    fn decode(&self, schema: &Schema, answer: Json) -> Result<Value> {
        Ok(api::decode(
            schema,
            &if *self.kind == kind::BINDING { with_virtual_service(answer) } else { answer },
        )?)
    }
}

fn argument<'a>(
    schema: &'a mut Schema,
    name: &'static str,
    description: &'static str,
) -> &'a mut Field {
    schema.add::<String>(name, name, description)
}

fn check_href<'a>(kind: &Kind, field: &str, href: &'a str) -> Result<&'a str> {
    kind.parse(href).map(|_| href).map_err(|fault| {
        palisade_model::Problem::error(field, format!("`{field}` {fault}.")).into()
    })
}

fn policy_version(text: &str) -> Result<String, String> {
    let is_version = matches!(text, "draft" | "active") || text.parse::<u64>().is_ok();
    if is_version {
        Ok(text.to_owned())
    } else {
        Err(r#"must be "draft", "active" or the number of a policy version"#.into())
    }
}

/// Upstream shows what the PCE leaves null as `""`, `false`, `0` or empty, and expressions rely on that.
fn object_with_zeros(schema: &Schema, object: Value) -> Value {
    let mut members = object.into_fields();
    schema.object(|field| {
        with_zeros(
            &field.ty,
            members
                .remove(field.name)
                .filter(|it| !it.is_null())
                .or_else(|| field.default.clone())
                .unwrap_or_default(),
        )
    })
}

fn with_zeros(ty: &Type, value: Value) -> Value {
    match ty {
        Type::Object(schema) => object_with_zeros(schema, value),
        Type::List(element) | Type::Set(element) => {
            Value::List(value.into_items().into_iter().map(|it| with_zeros(element, it)).collect())
        }
        _ if value.is_null() => ty.zero(),
        _ => value,
    }
}
