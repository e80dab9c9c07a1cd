//! `consul_service_intention`.

use anyhow::{Context as _, Result};
use palisade_model::{Attribute, Check, Json, Model};
use palisade_plugin::{Context, List, Origin, Plan, Resource};

use super::checks::{grant_fault, name_fault};
use super::destination::{Destination, all_entries, refresh_source};
use super::{Caller, DestinationScope, Grant, Intention, SourceId, queue};
use crate::mesh::entry::EntryKey;
use crate::unconfirmed;
use crate::{Consul, Scope, Tenancy, plan_scope};

/// What one source may do at one destination.
///
/// Any number of states can each hold one of these for the same destination. None erases another's,
/// and a destroy removes only its own source. The token needs `intentions = "write"` on the
/// destination.
#[derive(Clone, Default, Model)]
#[access(modelled(destination_name))]
pub struct ServiceIntention {
    /// `<source>:<destination>`.
    // It alone is the identity: Terraform rewrites the whole state after each create, and the eight
    // arguments that it stands for would make that a third larger.
    #[field(computed)]
    pub id: String,
    #[field(flatten, replace)]
    pub caller: Caller,
    /// The service that is called, or `*` for any.
    #[field(required, replace, length = 1..=usize::MAX)]
    pub destination_name: String,
    #[field(flatten, replace)]
    pub place: DestinationScope,
    #[field(flatten)]
    pub grant: Grant,
}

impl ServiceIntention {
    fn key(&self) -> EntryKey {
        self.place.key(&self.destination_name)
    }

    /// Every source of an entry.
    pub fn all_in(entry: Json) -> Result<Vec<Self>> {
        let Destination { sources, rest, tenancy, .. } = Destination::from(entry);
        let name = rest.get("Name").and_then(Json::as_str).unwrap_or_default();
        let convert = |(id, source): (SourceId, Json)| {
            Ok(Self {
                id: String::new(),
                caller: id.into(),
                destination_name: name.to_owned(),
                place: tenancy.scope().into(),
                grant: Grant::from_api(&source)?,
            })
        };
        sources.into_iter().map(convert).collect()
    }
}

impl Resource for ServiceIntention {
    type Client = Consul;
    const NAME: &str = "consul_service_intention";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "`<source>:<destination>`. Either may be `<namespace>/<name>` or \
        `<partition>/<namespace>/<name>`, and the source may start with `peer:<peer>/` or \
        `sameness-group:<group>/`";
    const LIST: Option<List<Self>> = Some(|consul| list(consul, &Scope::default()));

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let source = self.caller.id();
        let taken = queue::taken(&source, &self.destination_name, Self::NAME, &self.import_id());
        let created = queue::create(cx, &self.key(), source, self.grant.to_api(), taken);
        unconfirmed::record(created, &self, cx)?;
        Ok(self)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let Some(source) = refresh_source(cx.client, &self.key(), &self.caller.id())? else {
            return Ok(None);
        };
        Ok(Some(Self { grant: Grant::from_api(&source)?, ..self }))
    }

    fn update(self, _: Self, cx: &mut Context<Consul>) -> Result<Self> {
        queue::update(cx, &self.key(), self.caller.id(), self.grant.to_api())?;
        Ok(self)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        queue::delete(cx, &self.key(), vec![self.caller.id()])
    }

    fn import(id: &str, _: &mut Context<Consul>) -> Result<Self> {
        let (source, destination) =
            id.rsplit_once(':').context("the id is `<source>:<destination>`")?;
        let (place, destination_name) = DestinationScope::parse(destination)?;
        Ok(Self {
            caller: SourceId::parse(source)?.into(),
            destination_name,
            place,
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        format!("{}:{}", self.caller.id(), self.place.display(&self.destination_name))
    }

    fn validate(&self, check: &mut Check) {
        for (path, name) in [
            ("source_name", &self.caller.source_name),
            ("destination_name", &self.destination_name),
        ] {
            name_fault(name).into_iter().for_each(|fault| check.error(path, fault));
        }
        if check.known("action") && check.known("permissions") && check.problems.is_empty() {
            let path = if self.grant.permissions.is_empty() { "action" } else { "permissions" };
            let fault = grant_fault(&self.destination_name, &self.grant.to_api());
            fault.into_iter().for_each(|fault| check.error(path, fault));
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            plan_scope(&self.place.scope(), &prior.place.scope(), DestinationScope::FIELDS, plan)?;
            keep_same_caller(&self.caller, &prior.caller, &self.key(), plan)?;
        }
        Ok(())
    }

    /// Only the state changes, so access has no gap.
    fn moved_from(type_name: &str, state: &Json) -> Result<Option<Self>> {
        let old = Some(Intention::from_value(state.clone().into()))
            .filter(|_| type_name == Intention::NAME);
        Ok(old.map(|old| Self {
            id: String::new(),
            caller: old.source().within(&Tenancy::new(&old.key().scope)).into(),
            place: Tenancy::new(&old.key().scope).scope().into(),
            grant: Grant {
                action: old.action.to_lowercase(),
                description: old.description,
                permissions: vec![],
            },
            destination_name: old.destination_name,
        }))
    }
}

/// Spelling out the namespace or partition that Consul would fill in names the same source.
pub fn keep_same_caller(
    caller: &Caller,
    prior: &Caller,
    key: &EntryKey,
    plan: &mut Plan<Consul>,
) -> Result<()> {
    let fields = ["source_namespace", "source_partition"];
    if caller.id() == prior.id() || !fields.iter().all(|field| plan.known(field)) {
        return Ok(());
    }
    let tenancy = match plan.client {
        Some(consul) => key.placement(consul)?.tenancy,
        None => Tenancy::as_written(&key.scope),
    };
    if caller.id().within(&tenancy) == prior.id().within(&tenancy) {
        for field in fields {
            plan.update_in_place(field);
        }
    }
    Ok(())
}

/// Every intention in `scope` that the token may read.
pub fn list(consul: &Consul, scope: &Scope) -> Result<Vec<ServiceIntention>> {
    let mut found = Vec::new();
    for entry in all_entries(consul, scope)? {
        let place = DestinationScope::from(consul.scope_of(&entry)?);
        for intention in ServiceIntention::all_in(entry)? {
            found.push(ServiceIntention { place: place.clone(), ..intention });
        }
    }
    Ok(found)
}
