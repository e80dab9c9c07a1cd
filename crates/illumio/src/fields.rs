//! Fields and field options that many objects share.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use palisade_model::{Check, Codec, Field, Json, Model};

use crate::{Href, Port};

pub const PORTS: RangeInclusive<i64> = 0..=65_535;

/// An object such as `{"href": ...}`, which upstream shows as a map.
pub type Link = BTreeMap<String, String>;

/// Makes a struct around a `String` an attribute.
macro_rules! text_attribute {
    ($name:ident) => {
        impl palisade_model::Attribute for $name {
            fn value_type() -> palisade_model::Type {
                palisade_model::Type::String
            }
            fn to_value(&self) -> palisade_model::Value {
                self.0.as_str().into()
            }
            fn from_value(value: palisade_model::Value) -> Self {
                Self(palisade_model::Attribute::from_value(value))
            }
        }
    };
}
pub(crate) use text_attribute;

/// The name of a model's field, as in `field_of!(Rule.rule_set_href)`, for code that has no such
/// model at hand to give to `field!`. A misspelt name does not compile.
macro_rules! field_of {
    ($model:ident . $field:ident) => {{
        let _ = ::std::mem::offset_of!($model, $field);
        stringify!($field)
    }};
}
pub(crate) use field_of;

// The fields that generic code reads or sets. A test in `resource` checks that each model has them.
pub(crate) const ID: &str = field_of!(Identity.id);
pub(crate) const HREF: &str = field_of!(Identity.href);
pub(crate) const CREATED_AT: &str = field_of!(History.created_at);
pub(crate) const UPDATED_BY: &str = field_of!(History.updated_by);
pub(crate) const REVISION: &str = field_of!(DraftFields.revision);
pub(crate) const UPDATE_TYPE: &str = field_of!(DraftFields.update_type);

/// How much of the policy a host enforces.
#[derive(Clone, Debug, PartialEq, Model)]
pub enum EnforcementMode {
    Idle,
    VisibilityOnly,
    /// It blocks all that no rule allows.
    Full,
    Selective,
    Other(String),
}

/// The change of a draft that waits to be provisioned.
#[derive(Clone, Debug, PartialEq, Model)]
pub enum Pending {
    Create,
    Update,
    Delete,
    Other(String),
}

/// More `#[field(...)]` options.
pub trait FieldOptions {
    /// Text in Terraform and an integer in the API.
    fn numeral(&mut self) -> &mut Self;
    /// From 1 to 255 characters, which is the PCE's limit for names.
    fn short(&mut self) -> &mut Self;
    /// Removes the outputs of nested blocks, such as a label's value. In a type that is not
    /// upstream's, Terraform would not let them change when that label is renamed.
    fn bare(&mut self) -> &mut Self;
}

impl FieldOptions for Field {
    fn numeral(&mut self) -> &mut Self {
        fn encode(text: Json) -> Json {
            text.as_str().and_then(|text| text.parse::<i64>().ok()).map_or(text, Json::from)
        }
        self.codec(Codec { encode, decode: |json| json }).format(|text| {
            Ok(text.parse::<i64>().map_or_else(|_| text.to_owned(), |number| number.to_string()))
        })
    }

    fn short(&mut self) -> &mut Self {
        self.length(1..=255)
    }

    fn bare(&mut self) -> &mut Self {
        if let Some(block) = self.ty.object_mut() {
            block.fields.retain(|field| !field.is_output());
            for field in &mut block.fields {
                field.bare();
            }
        }
        self
    }
}

#[derive(Clone, Debug, Default, Model)]
pub struct Identity {
    /// The object's `href` again, under the name that Terraform expects.
    #[field(computed, api = "href")]
    pub id: Href,
    /// The path by which the PCE and other resources refer to it, such as `/orgs/1/labels/7`.
    #[field(computed)]
    pub href: Href,
}

#[derive(Clone, Debug, Default, Model)]
pub struct History {
    /// When the PCE created it, as an RFC 3339 time.
    #[field(computed)]
    pub created_at: String,
    /// The `href` of the user who created it.
    #[field(computed)]
    pub created_by: Link,
    /// When anyone last changed it, as an RFC 3339 time.
    #[field(volatile)]
    pub updated_at: String,
    /// The `href` of the user who last changed it.
    #[field(volatile)]
    pub updated_by: Link,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Deletion {
    /// When it was deleted, as an RFC 3339 time; empty until then.
    #[field(computed)]
    pub deleted_at: String,
    /// The `href` of the user who deleted it; empty until then.
    #[field(computed)]
    pub deleted_by: Link,
}

/// What every object of the security policy has.
#[derive(Clone, Debug, Default, Model)]
pub struct DraftFields {
    #[field(flatten)]
    pub identity: Identity,
    /// Changes whenever Terraform writes the object. For `objects` of `illumio-core_provisioning`.
    #[field(volatile, local)]
    pub revision: String,
    /// The change that waits to be provisioned: `create`, `update`, `delete` or none.
    #[field(volatile)]
    pub update_type: Pending,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct External {
    /// The name of an outside system that it comes from, such as a CMDB. Data sources can filter by
    /// it.
    #[field(short)]
    pub external_data_set: String,
    /// Its id in the system that `external_data_set` names. The PCE refuses a second object with
    /// the same pair of values.
    #[field(short)]
    pub external_data_reference: String,
}

pub fn address(text: &str) -> Result<String, String> {
    let address = text.parse::<IpAddr>().map(|address| address.to_string());
    address.map_err(|_| "must be an IP address such as 10.0.0.1".into())
}

/// An address or a CIDR block, as the PCE stores it: no host bits, and no `/32` or `/128`.
pub fn network(text: &str) -> Result<String, String> {
    match text.parse::<IpNet>() {
        Ok(block) if block.prefix_len() == block.max_prefix_len() => Ok(block.addr().to_string()),
        Ok(block) => Ok(block.trunc().to_string()),
        Err(_) => address(text)
            .map_err(|_| "must be an IP address or a CIDR block such as 10.0.0.0/8".into()),
    }
}

/// Checks the order of `port` and `to_port` in the block at `path`.
pub fn check_port_range(check: &mut Check, path: &str, port: &Port, to_port: &Port) {
    match (port.written(), to_port.written()) {
        (None, Some(_)) => check.error(path, "`to_port` needs `port`, the start of the range."),
        (Some(port), Some(to_port)) if to_port <= port => {
            check.error(
                path,
                format!("`to_port` ({to_port}) must be greater than `port` ({port})."),
            );
        }
        _ => {}
    }
}

/// Requires exactly one of `choices`, each a name with whether it is given, in the block at `path`.
pub fn check_one_of(check: &mut Check, path: &str, choices: &[(&str, bool)]) {
    let names = |choices: &mut dyn Iterator<Item = &(&str, bool)>| -> Vec<String> {
        choices.map(|(name, _)| format!("`{name}`")).collect()
    };
    let given = names(&mut choices.iter().filter(|(_, is_given)| *is_given));
    let places = || choices.iter().map(|(name, _)| format!("{path}.{name}"));
    let all_known = places().all(|place| check.known(&place));
    // Report at a path that is known, or the error would be held back until apply.
    let place = &places().find(|place| check.known(place)).unwrap_or_else(|| path.to_owned());
    match given.len() {
        0 if all_known => {
            check.error(place, format!("Give one of {}.", names(&mut choices.iter()).join(", ")))
        }
        0 | 1 => {}
        _ => check
            .error(place, format!("{} cannot be given together; keep one.", given.join(" and "))),
    }
}

/// The elements of a JSON array; nothing for any other value.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a JSON string; `""` for any other value.
pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}
