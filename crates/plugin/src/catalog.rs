//! A provider's types with their Rust types erased, so that the engine is compiled once.

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use palisade_model::{Attribute, Check, Field, Json, Model, Schema, Type, Value};

use crate::context::{Call, Draft};
use crate::{
    Context, DataSource, Ephemeral, Function, Interrupt, Origin, Plan, Private, Provider, Resource,
};

pub(crate) type AnyClient = dyn Any + Send + Sync;
pub(crate) type Validate = fn(Value, &mut Check);
type Operation<In, Out> = fn(In, &AnyClient, &mut Call) -> Result<Out>;
type ListAll = fn(&AnyClient) -> Result<Vec<Listed>>;
type LookUp = dyn Fn(Value, &AnyClient, &mut Call) -> Result<Value> + Send + Sync;
type LazySchema = LazyLock<Schema, Box<dyn FnOnce() -> Schema + Send>>;

/// Everything about one provider.
pub struct Definition {
    pub schema: fn() -> &'static Schema,
    pub types: Types,
    pub(crate) validate: Validate,
    pub(crate) connect: fn(Value, Interrupt) -> Result<Box<AnyClient>>,
    pub(crate) disconnect: fn(&AnyClient),
}

#[derive(Default)]
pub struct Types {
    pub resources: BTreeMap<&'static str, ResourceType>,
    pub data_sources: BTreeMap<&'static str, DataSourceType>,
    pub ephemerals: BTreeMap<&'static str, EphemeralType>,
    pub functions: BTreeMap<&'static str, FunctionType>,
}

pub struct ResourceType {
    pub name: &'static str,
    pub origin: Origin,
    pub version: i64,
    pub import_id_forms: &'static str,
    pub deprecated: Option<&'static str>,
    pub schema: fn() -> &'static Schema,
    /// Takes the provider's client.
    pub list: Option<ListAll>,
    pub(crate) create: Operation<Value, Value>,
    pub(crate) read: Operation<Value, Option<Value>>,
    pub(crate) update: Operation<(Value, Value), Value>,
    pub(crate) delete: Operation<Value, ()>,
    pub(crate) recover: Operation<(Value, Json), Option<Value>>,
    pub(crate) resume: Operation<(Value, Value), Value>,
    pub(crate) abandon: Operation<Value, ()>,
    pub(crate) holds: fn(Value, Option<&AnyClient>, Option<&Private>) -> Vec<String>,
    pub(crate) import: Operation<String, Value>,
    pub(crate) import_id: fn(Value) -> String,
    pub(crate) validate: Validate,
    pub(crate) plan: fn(Value, Option<Value>, Option<&AnyClient>, &mut Draft) -> Result<()>,
    pub(crate) plan_destroy: fn(Value, Option<&AnyClient>, &mut Draft) -> Result<()>,
    pub(crate) destroy_warning: fn(Value) -> Option<String>,
    pub(crate) upgrade: fn(i64, &mut Json),
    pub(crate) moved_from: fn(&str, &Json) -> Result<Option<Value>>,
}

impl ResourceType {
    /// The fields of its resource identity.
    pub fn identity(&self) -> impl Iterator<Item = &'static Field> {
        crate::engine::identity::fields((self.schema)())
    }
}

pub struct Listed {
    pub import_id: String,
    pub display_name: String,
    pub object: Value,
}

impl Listed {
    pub fn of(resource: &impl Resource) -> Self {
        Self {
            import_id: resource.import_id(),
            display_name: resource.display_name(),
            object: resource.to_value(),
        }
    }
}

pub struct DataSourceType {
    pub version: i64,
    pub deprecated: Option<&'static str>,
    pub schema: LazySchema,
    pub(crate) validate: Validate,
    pub(crate) look_up: Box<LookUp>,
}

pub struct EphemeralType {
    pub schema: LazyLock<Schema>,
    pub(crate) validate: Validate,
    pub(crate) open: Operation<Value, Value>,
    pub(crate) close: Operation<(), ()>,
}

pub struct FunctionType {
    pub parameters: fn() -> &'static Schema,
    pub output: fn() -> Type,
    pub(crate) call: fn(Value) -> Result<Value>,
}

impl Definition {
    pub fn of<P: Provider>() -> Self {
        let mut catalog = Catalog { types: Types::default(), client: PhantomData };
        P::register(&mut catalog);
        Self {
            schema: P::schema,
            types: catalog.types,
            validate: |config, check| P::from_value(config).validate(check),
            connect: |config, interrupt| Ok(Box::new(P::from_value(config).connect(interrupt)?)),
            disconnect: |client| {
                if let Some(client) = client.downcast_ref() {
                    P::disconnect(client);
                }
            },
        }
    }
}

/// Where a provider with client `C` registers its types.
pub struct Catalog<C> {
    types: Types,
    client: PhantomData<C>,
}

impl<C: 'static> Catalog<C> {
    pub fn resource<R: Resource<Client = C>>(&mut self) -> &mut Self {
        let resource = ResourceType {
            name: R::NAME,
            origin: R::ORIGIN,
            version: R::VERSION,
            import_id_forms: R::IMPORT_ID,
            deprecated: R::DEPRECATED,
            schema: R::schema,
            list: R::LIST.and(Some(list::<R>)),
            create: |planned, client, call| {
                Ok(R::from_value(planned).create(&mut context(client, call)?)?.to_value())
            },
            read: |state, client, call| {
                Ok(R::from_value(state).read(&mut context(client, call)?)?.map(|it| it.to_value()))
            },
            update: |(planned, prior), client, call| {
                let cx = &mut context(client, call)?;
                Ok(R::from_value(planned).update(R::from_value(prior), cx)?.to_value())
            },
            delete: |state, client, call| R::from_value(state).delete(&mut context(client, call)?),
            recover: |(state, clue), client, call| {
                let found = R::from_value(state).recover(&clue, &mut context(client, call)?)?;
                Ok(found.map(|it| it.to_value()))
            },
            resume: |(planned, found), client, call| {
                let cx = &mut context(client, call)?;
                Ok(R::from_value(planned).resume(R::from_value(found), cx)?.to_value())
            },
            abandon: |state, client, call| {
                R::from_value(state).abandon(&mut context(client, call)?)
            },
            holds: |object, client, private| {
                R::from_value(object).holds(client.and_then(|it| it.downcast_ref()), private)
            },
            import: |id, client, call| Ok(R::import(&id, &mut context(client, call)?)?.to_value()),
            import_id: |state| R::from_value(state).import_id(),
            validate: |config, check| R::from_value(config).validate(check),
            plan: |config, prior, client, draft| {
                let mut plan = Plan { client: client.and_then(|it| it.downcast_ref()), draft };
                R::from_value(config).plan(prior.map(R::from_value).as_ref(), &mut plan)
            },
            plan_destroy: |state, client, draft| {
                let mut plan = Plan { client: client.and_then(|it| it.downcast_ref()), draft };
                R::from_value(state).plan_destroy(&mut plan)
            },
            destroy_warning: |state| R::from_value(state).destroy_warning(),
            upgrade: R::upgrade,
            moved_from: |name, state| Ok(R::moved_from(name, state)?.map(|it| it.to_value())),
        };
        self.types.resources.insert(R::NAME, resource);
        self
    }

    pub fn data_source<D: DataSource<Client = C>>(&mut self) -> &mut Self {
        self.data_source_named::<D>(D::NAME, D::DEPRECATED)
    }

    /// Serves a data source under another name.
    pub fn data_source_named<D: DataSource<Client = C>>(
        &mut self,
        name: &'static str,
        deprecated: Option<&'static str>,
    ) -> &mut Self {
        let look_up =
            |config, cx: &mut Context<C>| Ok(D::from_value(config).look_up(cx)?.to_value());
        self.untyped_data_source(name, D::VERSION, D::table, look_up);
        if let Some(entry) = self.types.data_sources.get_mut(name) {
            entry.deprecated = deprecated;
            entry.validate = |config, check| D::from_value(config).validate(check);
        }
        self
    }

    /// For a family of data sources whose tables are put together from other models'.
    pub fn untyped_data_source(
        &mut self,
        name: &'static str,
        version: i64,
        table: impl FnOnce() -> Schema + Send + 'static,
        look_up: impl Fn(Value, &mut Context<C>) -> Result<Value> + Send + Sync + 'static,
    ) -> &mut Self {
        let data_source = DataSourceType {
            version,
            deprecated: None,
            schema: LazyLock::new(Box::new(table)),
            validate: |_, _| {},
            look_up: Box::new(move |config, client, call| {
                look_up(config, &mut context(client, call)?)
            }),
        };
        self.types.data_sources.insert(name, data_source);
        self
    }

    pub fn ephemeral<E: Ephemeral<Client = C>>(&mut self) -> &mut Self {
        let ephemeral = EphemeralType {
            schema: LazyLock::new(E::table),
            validate: |config, check| E::from_value(config).validate(check),
            open: |config, client, call| {
                Ok(E::from_value(config).open(&mut context(client, call)?)?.to_value())
            },
            close: |(), client, call| E::close(&mut context(client, call)?),
        };
        self.types.ephemerals.insert(E::NAME, ephemeral);
        self
    }

    pub fn function<F: Function>(&mut self) -> &mut Self {
        let function = FunctionType {
            parameters: <F as Model>::schema,
            output: F::Output::value_type,
            call: |arguments| Ok(F::from_value(arguments).call()?.to_value()),
        };
        self.types.functions.insert(F::NAME, function);
        self
    }
}

fn downcast<C: 'static>(client: &AnyClient) -> Result<&C> {
    client.downcast_ref().context("this is another provider's client")
}

fn context<'a, C: 'static>(client: &'a AnyClient, call: &'a mut Call) -> Result<Context<'a, C>> {
    Ok(Context { client: downcast(client)?, call })
}

fn list<R: Resource>(client: &AnyClient) -> Result<Vec<Listed>> {
    let objects = R::LIST.context("this type cannot be listed")?(downcast(client)?)?;
    Ok(objects.iter().map(Listed::of).collect())
}
