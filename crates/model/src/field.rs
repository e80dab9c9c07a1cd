//! One row of a field table. Each method that returns `&mut Self` is a `#[field(...)]` option.

use std::ops::RangeInclusive;

use crate::export::InExport;
use crate::format::Format;
use crate::{Bearing, Codec, Schema, Type, Value};

#[derive(Clone, Debug)]
pub struct Field {
    pub name: &'static str,
    pub description: &'static str,
    pub ty: Type,
    /// An `Option` of a model: at most one block, and an object in the API.
    pub single: bool,
    /// Any other `Option`: null and the zero value differ.
    pub nullable: bool,

    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub default: Option<Value>,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: Option<&'static str>,
    pub unbounded: bool,

    pub replace: bool,
    pub volatile: bool,
    pub identity: bool,
    pub refers_to: Option<&'static str>,
    pub bearing: Option<Bearing>,
    pub in_export: InExport,

    pub format: Option<Format>,
    pub unordered: bool,
    pub presence: bool,
    pub ignored: bool,

    pub one_of: &'static [&'static str],
    pub range: Option<RangeInclusive<i64>>,
    pub length: Option<RangeInclusive<usize>>,
    pub conflicts: &'static [&'static str],

    pub api_name: Option<&'static str>,
    pub always: bool,
    pub keyed: Option<&'static str>,
    pub link: Option<&'static str>,
    pub codec: Option<Codec>,
}

impl Field {
    pub fn new(name: &'static str, ty: Type, description: &'static str) -> Self {
        Self {
            name,
            description,
            ty,
            single: false,
            nullable: false,
            required: false,
            optional: false,
            computed: false,
            default: None,
            sensitive: false,
            write_only: false,
            deprecated: None,
            unbounded: false,
            replace: false,
            volatile: false,
            identity: false,
            refers_to: None,
            bearing: None,
            in_export: InExport::Written,
            format: None,
            unordered: false,
            presence: false,
            ignored: false,
            one_of: &[],
            range: None,
            length: None,
            conflicts: &[],
            api_name: None,
            always: false,
            keyed: None,
            link: None,
            codec: None,
        }
    }

    /// Only the server sets it.
    pub fn is_output(&self) -> bool {
        self.computed && !self.optional
    }

    /// The table of its elements, when users write it as blocks.
    pub fn block(&self) -> Option<&Schema> {
        match &self.ty {
            Type::List(element) | Type::Set(element) if !self.is_output() => match &**element {
                Type::Object(schema) => Some(schema),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_unordered(&self) -> bool {
        self.unordered || matches!(self.ty, Type::Set(_))
    }

    /// Whether `configured` leaves the choice to the server.
    pub fn is_left_to_server(&self, configured: &Value) -> bool {
        let unset = match configured {
            Value::Null => true,
            Value::String(text) => text.is_empty() && !self.nullable,
            Value::List(items) => items.is_empty() && self.block().is_some(),
            _ => false,
        };
        self.is_output() || (self.computed && unset)
    }

    /// Whether a zero value says the same as leaving the field out.
    pub fn zero_is_unset(&self) -> bool {
        !self.nullable && self.default.as_ref().is_none_or(Value::is_zero)
    }

    /// Any other adjustment, such as one to a single field of a flattened model.
    pub fn with(&mut self, change: impl FnOnce(&mut Self)) -> &mut Self {
        change(self);
        self
    }
}

/// Who sets the field, and how Terraform shows it. With no option it is an optional argument.
impl Field {
    pub fn required(&mut self) -> &mut Self {
        self.with(|it| (it.required, it.optional, it.computed) = (true, false, false))
    }

    /// Set by the server; with `optional`, only when the configuration leaves it out.
    pub fn computed(&mut self) -> &mut Self {
        self.with(|it| it.computed = true)
    }

    pub fn optional(&mut self) -> &mut Self {
        self.with(|it| (it.optional, it.required) = (true, false))
    }

    /// Makes an argument of another table an output of this one.
    pub fn output(&mut self) -> &mut Self {
        (self.default, self.deprecated) = (None, None);
        self.with(|it| (it.required, it.optional, it.computed) = (false, false, true))
    }

    pub fn default(&mut self, value: impl Into<Value>) -> &mut Self {
        self.with(|it| it.default = Some(value.into()))
    }

    pub fn sensitive(&mut self) -> &mut Self {
        self.with(|it| it.sensitive = true)
    }

    /// Reaches `create` and `update`, but never a plan or state. Top-level fields only.
    pub fn write_only(&mut self) -> &mut Self {
        self.sensitive().with(|it| it.write_only = true)
    }

    pub fn deprecated(&mut self, advice: &'static str) -> &mut Self {
        self.with(|it| it.deprecated = Some(advice))
    }

    /// Terraform holds this `Vec` or `Option` as a set.
    pub fn set(&mut self) -> &mut Self {
        if let Type::List(element) = &self.ty {
            self.ty = Type::Set(element.clone());
        }
        self
    }

    /// Terraform holds this set as a list.
    pub fn list(&mut self) -> &mut Self {
        if let Type::Set(element) = &self.ty {
            self.ty = Type::List(element.clone());
        }
        self.unordered()
    }

    /// An `Option` block for which upstream's schema names no maximum. A second block is still
    /// refused, since the API takes one.
    pub fn unbounded(&mut self) -> &mut Self {
        self.with(|it| it.unbounded = true)
    }
}

/// Its part in a plan.
impl Field {
    /// A change destroys the object and creates another.
    pub fn replace(&mut self) -> &mut Self {
        self.with(|it| it.replace = true)
    }

    /// An output that any update may change. Other outputs keep their value in a plan.
    pub fn volatile(&mut self) -> &mut Self {
        self.computed().with(|it| it.volatile = true)
    }

    /// Part of the resource identity. With no such field, the identity is `id`.
    pub fn identity(&mut self) -> &mut Self {
        self.with(|it| it.identity = true)
    }

    /// Holds another resource's attribute, such as `"consul_acl_policy.name"`.
    pub fn refers_to(&mut self, attribute: &'static str) -> &mut Self {
        self.with(|it| it.refers_to = Some(attribute))
    }

    /// Its bearing on access. Models declare it with `#[access(...)]`.
    pub fn bearing(&mut self, bearing: Bearing) -> &mut Self {
        self.with(|it| it.bearing = Some(bearing))
    }
}

/// What counts as the same value.
impl Field {
    /// Checks its strings, and compares them by meaning.
    pub fn format(&mut self, format: Format) -> &mut Self {
        self.with(|it| it.format = Some(format))
    }

    /// A list whose order has no meaning.
    pub fn unordered(&mut self) -> &mut Self {
        self.with(|it| it.unordered = true)
    }

    /// An `Option` block that means something even when it is empty.
    pub fn presence(&mut self) -> &mut Self {
        self.with(|it| it.presence = true)
    }

    /// Accepted, but never compared or sent.
    pub fn ignored(&mut self) -> &mut Self {
        self.with(|it| it.ignored = true)
    }
}

/// Checks. On a collection, `one_of` and `range` apply to each element.
impl Field {
    pub fn one_of(&mut self, choices: &'static [&'static str]) -> &mut Self {
        self.with(|it| it.one_of = choices)
    }

    /// Bounds a number, or a string that holds one.
    pub fn range(&mut self, range: RangeInclusive<i64>) -> &mut Self {
        self.with(|it| it.range = Some(range))
    }

    /// Bounds the characters of a string or the elements of a collection.
    pub fn length(&mut self, length: RangeInclusive<usize>) -> &mut Self {
        self.with(|it| it.length = Some(length))
    }

    /// Names sibling fields that cannot be set along with it.
    pub fn conflicts(&mut self, siblings: &'static [&'static str]) -> &mut Self {
        self.with(|it| it.conflicts = siblings)
    }
}

/// Its form in the API.
impl Field {
    /// Its key, or a dotted path of keys.
    pub fn api(&mut self, name: &'static str) -> &mut Self {
        self.with(|it| it.api_name = Some(name))
    }

    /// Neither sent in a body nor read from one.
    pub fn local(&mut self) -> &mut Self {
        self.with(|it| it.api_name = None)
    }

    /// Sent even when it is zero; an unset `Option` is sent as null.
    pub fn always(&mut self) -> &mut Self {
        self.with(|it| it.always = true)
    }

    /// The API holds these blocks as one object, keyed by this API key of each.
    pub fn keyed(&mut self, key: &'static str) -> &mut Self {
        self.with(|it| it.keyed = Some(key))
    }

    /// The API wraps each string in an object under this key, as in `[{"Name": "a"}]`.
    pub fn link(&mut self, key: &'static str) -> &mut Self {
        self.with(|it| it.link = Some(key))
    }

    /// Any other difference between its value and the API's.
    pub fn codec(&mut self, codec: Codec) -> &mut Self {
        self.with(|it| it.codec = Some(codec))
    }
}
