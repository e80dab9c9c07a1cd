//! Works out what an expression in the configuration refers to.
//!
//! A plan gives an expression as a constant or as a list of what it refers to. It has no operators,
//! no local values and no dynamic blocks.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use palisade_model::{Json, Value};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::address::{ModulePath, Step, split_key, steps};
use super::{Plan, Resource};

/// A value is followed through at most this many variables and outputs.
const MAX_HOPS: usize = 32;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Configuration<'a> {
    pub provider_config: BTreeMap<String, Json>,
    #[serde(borrow)]
    root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    #[serde(borrow, deserialize_with = "by_address")]
    resources: HashMap<String, Declaration<'a>>,
    #[serde(borrow)]
    module_calls: BTreeMap<String, Call<'a>>,
    variables: Json,
    outputs: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call<'a> {
    expressions: Json,
    for_each_expression: Json,
    #[serde(borrow)]
    module: Module<'a>,
}

#[derive(Deserialize)]
pub(super) struct Declaration<'a> {
    address: String,
    #[serde(default)]
    pub provider_config_key: String,
    #[serde(borrow)]
    expressions: Option<&'a RawValue>,
    #[serde(skip)]
    parsed: OnceCell<Json>,
    for_each_expression: Option<Box<Json>>,
}

/// Where an expression is evaluated.
pub(super) struct Place<'a> {
    pub module: ModulePath,
    /// `each.key` or `count.index`.
    pub key: Json,
    pub for_each: Option<&'a Json>,
}

/// What an expression turned out to stand for.
pub(super) enum Referent {
    Known(Value),
    /// An attribute of an object that the plan creates. The attribute is empty where the plan omits it.
    Created {
        address: String,
        attribute: String,
        is_inferred: bool,
    },
    /// It cannot be told.
    Opaque,
}

fn by_address<'de: 'a, 'a, D: Deserializer<'de>>(
    input: D,
) -> Result<HashMap<String, Declaration<'a>>, D::Error> {
    let declarations = Vec::<Declaration>::deserialize(input)?;
    Ok(declarations.into_iter().map(|it| (it.address.clone(), it)).collect())
}

impl Declaration<'_> {
    pub fn expressions(&self) -> &Json {
        let parse = || serde_json::from_str(self.expressions?.get()).ok();
        self.parsed.get_or_init(|| parse().unwrap_or_default())
    }
}

impl<'a> Plan<'a> {
    /// `None` for a resource that is no longer in the configuration.
    pub(super) fn declaration(&self, resource: &Resource) -> Option<&Declaration<'a>> {
        let module = self.module(&ModulePath::parse(&resource.module_address)?)?;
        module.resources.get(&format!("{}.{}", resource.type_name, resource.name))
    }

    pub(super) fn place_of(&self, resource: &Resource) -> Option<Place<'_>> {
        let for_each = self.declaration(resource)?.for_each_expression.as_deref();
        let module = ModulePath::parse(&resource.module_address)?;
        Some(Place { module, key: resource.index.clone(), for_each })
    }

    /// What an expression refers to, if that is a single thing. The expression may still compute
    /// something from it, which a plan does not show.
    pub(super) fn follow(&self, place: &Place, expression: &Json) -> Referent {
        self.follow_into(place, expression, &[], MAX_HOPS).unwrap_or(Referent::Opaque)
    }

    /// The addresses of the root module's managed resources.
    pub(super) fn root_resources(&self) -> impl Iterator<Item = &String> {
        let addresses = self.configuration.root_module.resources.keys();
        addresses.filter(|it| !it.starts_with("data.") && !it.starts_with("ephemeral."))
    }

    /// Each thing that an expression refers to.
    pub(super) fn follow_each(&self, place: &Place, expression: &Json) -> Vec<Referent> {
        let follow = |it: &Vec<Step>| self.follow_reference(place, it, MAX_HOPS);
        let references = references(expression).unwrap_or_default();
        references.iter().map(|it| follow(it).unwrap_or(Referent::Opaque)).collect()
    }

    fn module(&self, path: &ModulePath) -> Option<&Module<'a>> {
        let root = &self.configuration.root_module;
        path.0
            .iter()
            .try_fold(root, |module, (name, _)| Some(&module.module_calls.get(name)?.module))
    }

    /// Follows an expression, and then `tail`: the attributes and keys that are taken from its
    /// value.
    fn follow_into(
        &self,
        place: &Place,
        expression: &Json,
        tail: &[Step],
        hops: usize,
    ) -> Option<Referent> {
        let hops = hops.checked_sub(1)?;
        if let Some(constant) = expression.get("constant_value") {
            return Some(Referent::Known(within(constant.clone().into(), tail)));
        }
        let is_own_key =
            |it: &Vec<Step>| *it == names(["each", "key"]) || *it == names(["count", "index"]);
        let (own_keys, references): (Vec<_>, Vec<_>) =
            references(expression)?.into_iter().partition(is_own_key);
        let [reference] = references.as_slice() else { return None };
        if own_keys.is_empty() {
            return self.follow_reference(place, &[reference, tail].concat(), hops);
        }
        // This is most likely `resource[each.key].href`, which a plan shows as just `resource`.
        let keyed = [reference.as_slice(), &[Step::Key(place.key.clone())], tail].concat();
        self.follow_reference(place, &keyed, hops)?.inferred()
    }

    fn follow_reference(&self, place: &Place, reference: &[Step], hops: usize) -> Option<Referent> {
        let [Step::Name(first), Step::Name(second), rest @ ..] = reference else { return None };
        match first.as_str() {
            "var" => self.follow_variable(place, second, rest, hops),
            "each" if second == "value" => {
                let keyed = [&[Step::Key(place.key.clone())], rest].concat();
                self.follow_into(place, place.for_each?, &keyed, hops)?.inferred()
            }
            "module" => {
                let (key, [Step::Name(output), rest @ ..]) = split_key(rest) else { return None };
                let mut module = place.module.clone();
                module.0.push((second.clone(), key.clone()));
                let expression = self.module(&module)?.outputs.get(output)?.get("expression")?;
                self.follow_into(
                    &Place { module, key: Json::Null, for_each: None },
                    expression,
                    rest,
                    hops,
                )
            }
            "data" => self.follow_data(place, second, rest),
            _ => self.follow_resource(place, format!("{first}.{second}"), rest),
        }
    }

    fn follow_variable(
        &self,
        place: &Place,
        name: &str,
        rest: &[Step],
        hops: usize,
    ) -> Option<Referent> {
        let known = |value: &Json| Referent::Known(within(value.clone().into(), rest));
        let mut caller = place.module.clone();
        let Some((call, key)) = caller.0.pop() else {
            return self.variables.get(name)?.get("value").map(known);
        };
        let call = self.module(&caller)?.module_calls.get(&call)?;
        let Some(argument) = call.expressions.get(name) else {
            return call.module.variables.get(name)?.get("default").map(known);
        };
        let place = Place { module: caller, key, for_each: Some(&call.for_each_expression) };
        self.follow_into(&place, argument, rest, hops)
    }

    fn follow_resource(&self, place: &Place, address: String, rest: &[Step]) -> Option<Referent> {
        let instances = self.instances.get_or_init(|| {
            let staying = self.resources().enumerate().filter(|(_, it)| it.change.after.is_some());
            let keyed = staying.map(|(number, it)| {
                let address = format!("{}.{}", it.type_name, it.name);
                ((it.module_address.clone(), address, it.index.clone()), number)
            });
            keyed.collect()
        });
        let (key, rest) = split_key(rest);
        let number = instances.get(&(place.module.to_string(), address, key.clone()))?;
        let resource = self.resource_changes.get(*number)?;
        let value = within(resource.planned().ok()?, rest);
        if value.is_known() {
            return Some(Referent::Known(value));
        }
        let attribute = match rest {
            [] => String::new(),
            [Step::Name(attribute)] => attribute.clone(),
            _ => return None,
        };
        let address = resource.address.clone();
        if !resource.is_created() {
            return None;
        }
        Some(Referent::Created { address, attribute, is_inferred: false })
    }

    /// Follows data sources of the root module only, since that is where provider blocks belong.
    fn follow_data(&self, place: &Place, type_name: &str, rest: &[Step]) -> Option<Referent> {
        let ([Step::Name(name), rest @ ..], []) = (rest, place.module.0.as_slice()) else {
            return None;
        };
        if !self.module(&place.module)?.resources.contains_key(&format!("data.{type_name}.{name}"))
        {
            return None;
        }
        let (key, rest) = split_key(rest);
        let data = self.data.get_or_init(|| {
            let state: Json = self
                .prior_state
                .and_then(|it| serde_json::from_str(it.get()).ok())
                .unwrap_or_default();
            let resources = state.pointer("/values/root_module/resources").and_then(Json::as_array);
            resources.into_iter().flatten().filter(|it| it["mode"] == "data").cloned().collect()
        });
        let found = data
            .iter()
            .find(|it| it["type"] == type_name && it["name"] == *name && it["index"] == *key)?;
        Some(Referent::Known(within(found.get("values")?.clone().into(), rest)))
    }
}

impl Referent {
    /// Marks the result of a guess. A new object is kept and flagged; a known value is dropped,
    /// since a wrong one would not be noticed.
    fn inferred(self) -> Option<Self> {
        match self {
            Self::Created { address, attribute, .. } => {
                Some(Self::Created { address, attribute, is_inferred: true })
            }
            _ => None,
        }
    }
}

/// The references of an expression. After each, Terraform also lists its prefixes (`a.b.c`, then
/// `a.b`), which are skipped.
fn references(expression: &Json) -> Option<Vec<Vec<Step>>> {
    let (mut found, mut previous) = (Vec::new(), Vec::new());
    for text in expression.get("references")?.as_array()? {
        let reference = steps(text.as_str()?)?;
        let is_shorter_form = previous.len() > reference.len() && previous.starts_with(&reference);
        if !is_shorter_form && !found.contains(&reference) {
            found.push(reference.clone());
        }
        previous = reference;
    }
    Some(found)
}

fn names(names: [&str; 2]) -> [Step; 2] {
    names.map(|name| Step::Name(name.into()))
}

fn within(value: Value, steps: &[Step]) -> Value {
    let inner = steps.iter().fold(&value, |value, step| match step {
        Step::Name(name) | Step::Key(Json::String(name)) => value.get(name),
        Step::Key(index) => value.at(&index.to_string()),
    });
    inner.clone()
}
