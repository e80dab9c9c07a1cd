//! `consul_service_intention`.

use anyhow::{Context as _, Result};
use palisade_model::{Attribute, Check, Json, Model, field};
use palisade_plugin::{Context, List, Origin, Plan, Private, Resource};

use super::change::{self, Author, Change};
use super::destination::{Destination, all_entries, refresh_source};
use super::names::{grant_name, shortest};
use super::{Caller, DestinationScope, Grant, Intention, LegacyIds, SourceId, legacy_ids};
use crate::conflict::best_effort;
use crate::mesh::entry::EntryKey;
use crate::mesh::entry::source_checks::{grant_fault, name_fault, source_name_fault};
use crate::{Consul, Scope, Tenancy, plan_scope, unconfirmed};

/// What one source may do at one destination.
///
/// Any number of states can each hold one of these for the same destination. None erases another's,
/// and a destroy removes only its own source. The token needs `intentions = "write"` on the
/// destination.
#[derive(Clone, Default, Model)]
#[access(modelled(destination_name))]
pub struct ServiceIntention {
    /// The two ends of the intention, as `<source>:<destination>`.
    // Only `id` makes up the identity. Terraform rewrites the whole state after each create, and an
    // identity of all eight naming arguments would make the state a third larger.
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
    #[field(flatten)]
    pub legacy_ids: LegacyIds,
}

impl ServiceIntention {
    fn key(&self) -> EntryKey {
        self.place.key(&self.destination_name)
    }

    fn write(&self, change: Option<Change>, cx: &mut Context<Consul>) -> Result<Option<Json>> {
        let (import_id, legacy_ids) = (self.import_id(), self.legacy_ids);
        let author = Author { type_name: Self::NAME, import_id, legacy_ids };
        let held = change::write(cx, &self.key(), Vec::from_iter(change), author)?;
        Ok(held.source(&self.caller.id()).cloned())
    }

    /// Takes in the grant that the server holds, so that the engine can compare it with the
    /// configuration.
    fn written(self, held: Option<Json>) -> Result<Self> {
        let held = held.context("it was deleted right after it was written")?;
        Ok(Self { grant: Grant::from_api(&held)?, ..self })
    }

    /// Every source of an entry.
    pub fn all_in(entry: Json) -> Result<Vec<Self>> {
        let destination = Destination::from(entry);
        let convert = |(id, source): (&SourceId, &Json)| {
            Ok(Self {
                caller: id.clone().into(),
                destination_name: destination.name().to_owned(),
                place: destination.tenancy().scope().into(),
                grant: Grant::from_api(source)?,
                ..Self::default()
            })
        };
        destination.sources.iter().map(convert).collect()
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
        let held = self.write(Some(Change::create(self.caller.id(), self.grant.to_api())), cx);
        let held = unconfirmed::record(held, &self, cx)?;
        self.written(held)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let Some(source) = refresh_source(cx.client, &self.key(), &self.caller.id())? else {
            return Ok(None);
        };
        Ok(Some(Self { grant: Grant::from_api(&source)?, ..self }))
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let change = Change::update(self.caller.id(), prior.grant.to_api(), self.grant.to_api());
        let held = self.write(Some(change), cx)?;
        self.written(held)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let change = Change::release(self.caller.id(), self.grant.to_api(), &self.key(), cx);
        self.write(change, cx).map(drop)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.write(Some(Change::abandon(self.caller.id(), self.grant.to_api())), cx).map(drop)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        vec![grant_name(consul, &self.key(), &self.caller.id())]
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
        if let Some(fault) = source_name_fault(&self.caller.source_name) {
            check.error(field!(self.caller.source_name), fault);
        }
        if let Some(fault) = name_fault(&self.destination_name) {
            check.error(field!(self.destination_name), fault);
        }
        if check.known(field!(self.grant.action))
            && check.known(field!(self.grant.permissions))
            && check.problems.is_empty()
        {
            let path = if self.grant.permissions.is_empty() {
                field!(self.grant.action)
            } else {
                field!(self.grant.permissions)
            };
            if let Some(fault) = grant_fault(&self.destination_name, &self.grant.to_api()) {
                check.error(path, fault);
            }
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            plan_scope(&self.place.scope(), &prior.place.scope(), self.place.field_names(), plan)?;
            keep_same_caller(&self.caller, &prior.caller, &self.key(), plan)?;
        }
        if !plan.has_changes() || !plan.known(field!(self.destination_name)) {
            return Ok(());
        }
        plan_legacy_ids(&self.key(), &self.caller.id(), self.grant.to_api(), self.legacy_ids, plan)
    }

    /// Only the state changes, so access has no gap.
    fn moved_from(type_name: &str, state: &Json) -> Result<Option<Self>> {
        if type_name != Intention::NAME {
            return Ok(None);
        }
        let old = Intention::from_value(state.clone().into());
        let tenancy = Tenancy::new(&old.key().scope);
        Ok(Some(Self {
            caller: old.source().within(&tenancy).into(),
            place: tenancy.scope().into(),
            grant: Grant { action: old.action, description: old.description, permissions: vec![] },
            destination_name: old.destination_name,
            ..Self::default()
        }))
    }
}

/// Fails if writing this grant would make Consul drop the ids of other intentions.
pub fn plan_legacy_ids(
    key: &EntryKey,
    source: &SourceId,
    grant: Json,
    permission: LegacyIds,
    plan: &Plan<Consul>,
) -> Result<()> {
    let Some(consul) = plan.client else { return Ok(()) };
    if permission.may_be_dropped()
        || legacy_ids::is_plain(&shortest(plan.client, key, source), &grant)
    {
        return Ok(());
    }
    best_effort(key.peek(consul).and_then(|live| {
        let before = Destination::from(live.unwrap_or_default());
        let mut after = before.clone();
        after.put(source, grant);
        legacy_ids::ensure_kept(&before, &after)
    }))
}

/// Plans an update in place, not a replacement, if the configuration only starts or stops spelling
/// out the namespace or partition that Consul would fill in.
pub fn keep_same_caller(
    caller: &Caller,
    prior: &Caller,
    key: &EntryKey,
    plan: &mut Plan<Consul>,
) -> Result<()> {
    let fields = [field!(caller.source_namespace), field!(caller.source_partition)];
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
