//! The field table of an object.

use std::borrow::Cow;

use crate::{Attribute, Bearing, Field, Value};

#[derive(Clone, Debug)]
pub struct Schema {
    pub description: &'static str,
    pub fields: Vec<Field>,
    /// The bearing on access of creating or deleting the object, whatever its fields hold.
    pub bearing: Option<Bearing>,
    /// Names that were given to the methods below and match no field. A test reports them as typos.
    pub unmatched: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Type {
    String,
    Bool,
    Integer,
    Float,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(Cow<'static, Schema>),
}

impl Schema {
    pub fn new(description: &'static str) -> Self {
        Self { description, fields: Vec::new(), bearing: None, unmatched: Vec::new() }
    }

    pub fn add<T: Attribute>(
        &mut self,
        name: &'static str,
        api_name: &'static str,
        description: &'static str,
    ) -> &mut Field {
        let field = Field::new(name, T::value_type(), description);
        let field = self.fields.push_mut(field).api(api_name).one_of(T::CHOICES);
        (field.single, field.nullable) = (T::IS_SINGLE_BLOCK, T::IS_NULLABLE);
        field
    }

    /// Adds all of another table's fields, and returns them.
    pub fn include(&mut self, other: &Self) -> impl Iterator<Item = &mut Field> {
        let before = self.fields.len();
        self.fields.extend_from_slice(&other.fields);
        self.unmatched.extend_from_slice(&other.unmatched);
        self.fields.iter_mut().skip(before)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The field at a dotted path of names, such as `consumers.label`.
    pub fn field_mut(&mut self, path: &str) -> Option<&mut Field> {
        let (name, rest) = path.split_once('.').map_or((path, None), |(a, b)| (a, Some(b)));
        self.note_unmatched(&[name]);
        let field = self.fields.iter_mut().find(|field| field.name == name)?;
        match rest {
            Some(rest) => field.ty.object_mut()?.field_mut(rest),
            None => Some(field),
        }
    }

    /// Keeps `arguments` as they are and turns every other field into an output: the table of a
    /// data source that looks up what a resource manages.
    pub fn into_lookup(mut self, arguments: &[&str]) -> Self {
        self.note_unmatched(arguments);
        self.fields.retain(|field| !field.write_only);
        for field in self.fields.iter_mut().filter(|field| !arguments.contains(&field.name)) {
            field.output();
        }
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.note_unmatched(names);
        self.fields.retain(|field| !names.contains(&field.name));
        self
    }

    fn note_unmatched(&mut self, names: &[&str]) {
        for &name in names {
            if self.field(name).is_none() {
                self.unmatched.push(name.to_owned());
            }
        }
    }

    /// An object with `value_of` each field.
    pub fn object(&self, mut value_of: impl FnMut(&Field) -> Value) -> Value {
        Value::Map(self.fields.iter().map(|it| (it.name.to_owned(), value_of(it))).collect())
    }

    /// Puts each field's default where `object` has null, in blocks too.
    pub fn fill_defaults(&self, object: &mut Value) {
        let Value::Map(members) = object else { return };
        for field in &self.fields {
            match (members.get_mut(field.name), &field.default, field.block()) {
                (None | Some(Value::Null), Some(default), _) => {
                    members.insert(field.name.to_owned(), default.clone());
                }
                (Some(Value::List(items)), _, Some(block)) => {
                    for item in items.iter_mut() {
                        block.fill_defaults(item);
                    }
                }
                _ => {}
            }
        }
    }
}

impl Type {
    /// The type of a collection's elements.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The table of this object, or of the objects in this collection.
    pub fn object(&self) -> Option<&Schema> {
        match self {
            Self::Object(schema) => Some(schema),
            _ => self.element()?.object(),
        }
    }

    pub fn object_mut(&mut self) -> Option<&mut Schema> {
        match self {
            Self::Object(schema) => Some(schema.to_mut()),
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.object_mut(),
            _ => None,
        }
    }

    /// `""`, `false` or `0`; null for anything that is not a primitive.
    pub fn zero(&self) -> Value {
        match self {
            Self::String => "".into(),
            Self::Bool => false.into(),
            Self::Integer | Self::Float => Value::Integer(0),
            _ => Value::Null,
        }
    }
}
