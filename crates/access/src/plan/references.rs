//! Finds which new object an unknown argument refers to, so that objects which one plan creates
//! together can be judged together.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::equivalence::field_satisfies;
use palisade_model::{Field, Json, Schema, Value};

use super::Plan;
use super::configuration::{Place, Referent};
use crate::review::Written;

/// A planned object whose references to new objects hold those objects' addresses, in place of
/// their unknown ids.
pub struct Resolved {
    pub object: Value,
    /// At least one address is a guess, made by assuming that an index is the resource's own key.
    pub is_inferred: bool,
}

impl Written<'_> {
    /// The planned object with its references resolved. `id_attributes` are the attributes by which
    /// one object refers to another. What cannot be worked out stays unknown.
    pub fn resolved(&self, id_attributes: &[&str]) -> Result<Resolved> {
        let mut resolved = Resolved { object: self.after()?, is_inferred: false };
        if !resolved.object.is_known()
            && let Some(place) = self.plan.place_of(self.resource)
            && let Some(declaration) = self.plan.declaration(self.resource)
        {
            let mut resolver =
                Resolver { plan: self.plan, place, id_attributes, is_inferred: false };
            resolver.fill(self.schema, &mut resolved.object, declaration.expressions());
            resolved.is_inferred = resolver.is_inferred;
        }
        Ok(resolved)
    }
}

struct Resolver<'a> {
    plan: &'a Plan<'a>,
    place: Place<'a>,
    id_attributes: &'a [&'a str],
    is_inferred: bool,
}

impl Resolver<'_> {
    fn fill(&mut self, schema: &Schema, object: &mut Value, expressions: &Json) {
        let Value::Map(members) = object else { return };
        for field in schema.fields.iter().filter(|it| !it.is_output()) {
            let (Some(value), Some(expression)) =
                (members.get_mut(field.name), expressions.get(field.name))
            else {
                continue;
            };
            match (field.block(), value) {
                (Some(block), Value::List(items)) => {
                    self.fill_blocks(block, items, blocks(expression))
                }
                (None, value @ Value::Unknown) => {
                    if let Referent::Created { address, attribute, is_inferred } =
                        self.plan.follow(&self.place, expression)
                        && (attribute.is_empty()
                            || self.id_attributes.contains(&attribute.as_str()))
                    {
                        *value = address.into();
                        self.is_inferred |= is_inferred || attribute.is_empty();
                    }
                }
                (None, Value::List(items)) => self.fill_list(items, expression),
                _ => {}
            }
        }
    }

    /// Fills a list's unknown items with the new objects that its expression refers to, if the
    /// numbers match.
    fn fill_list(&mut self, items: &mut [Value], expression: &Json) {
        let unknown: Vec<_> = items.iter_mut().filter(|it| **it == Value::Unknown).collect();
        if unknown.is_empty() {
            return;
        }
        let mut addresses = Vec::new();
        for referent in self.plan.follow_each(&self.place, expression) {
            match referent {
                Referent::Known(_) => {}
                Referent::Created { address, attribute, is_inferred: false }
                    if self.id_attributes.contains(&attribute.as_str()) =>
                {
                    addresses.push(address);
                }
                _ => return,
            }
        }
        if addresses.len() == unknown.len() {
            for (item, address) in unknown.into_iter().zip(addresses) {
                *item = address.into();
            }
        }
    }

    /// Matches planned blocks with those in the configuration, since a plan does not keep their
    /// order. Identical planned blocks are filled only if exactly as many configured blocks fit
    /// them, and fit no others.
    fn fill_blocks(&mut self, schema: &Schema, items: &mut [Value], written: &[Json]) {
        let mut alike = BTreeMap::<Value, Vec<&mut Value>>::new();
        for item in items.iter_mut().filter(|item| !schema.has_known_arguments(item)) {
            alike.entry(item.clone()).or_default().push(item);
        }
        let looks: Vec<_> = alike.keys().cloned().collect();
        let mut sources = BTreeMap::<&Value, Vec<&Json>>::new();
        for expressions in written {
            let fitting: Vec<_> =
                looks.iter().filter(|it| self.could_be(schema, it, expressions)).collect();
            match fitting.as_slice() {
                [] => {}
                [look] => sources.entry(look).or_default().push(expressions),
                _ => return,
            }
        }
        for (look, items) in alike {
            let Some(sources) = sources.get(&look).filter(|it| it.len() == items.len()) else {
                continue;
            };
            for (item, expressions) in items.into_iter().zip(sources) {
                self.fill(schema, item, expressions);
            }
        }
    }

    fn could_be(&self, schema: &Schema, item: &Value, expressions: &Json) -> bool {
        let mut arguments = schema.fields.iter().filter(|it| !it.is_output());
        arguments
            .all(|field| self.could_give(field, item.get(field.name), expressions.get(field.name)))
    }

    fn could_give(&self, field: &Field, value: &Value, expression: Option<&Json>) -> bool {
        let Some(expression) = expression else {
            return field_satisfies(field, &Value::Null, value);
        };
        if let Some(block) = field.block() {
            let (items, written) = (value.items(), blocks(expression));
            let has_source = |item| written.iter().any(|it| self.could_be(block, item, it));
            return items.len() == written.len() && items.iter().all(has_source);
        }
        if let Some(constant) = expression.get("constant_value") {
            // Terraform has turned a number into text, or the other way round, as the type demands.
            let text = |json: &Json| json.as_str().map_or_else(|| json.to_string(), str::to_owned);
            let is_scalar = constant.is_string() || constant.is_number() || constant.is_boolean();
            return value.is_known() && (!is_scalar || text(constant) == text(&value.to_json()));
        }
        match self.plan.follow(&self.place, expression) {
            Referent::Known(_) => value.is_known(),
            Referent::Created { is_inferred: false, .. } => !value.is_known(),
            Referent::Created { .. } | Referent::Opaque => true,
        }
    }
}

fn blocks(expression: &Json) -> &[Json] {
    expression.as_array().map_or(std::slice::from_ref(expression), Vec::as_slice)
}
