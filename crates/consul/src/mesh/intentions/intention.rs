//! `consul_intention`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use palisade_http::Method;
use palisade_model::{Check, Choice, Json, Model, field, format};
use palisade_plugin::{Context, List, Private, Resource};

use super::change::{self, Author, Change, Wanted};
use super::destination::{self, Destination, all_entries, refresh_source};
use super::legacy::{self, Record};
use super::names::grant_name;
use super::{DestinationScope, Grant, GrantAction, LegacyIds, ServiceIntention, SourceId};
use crate::conflict::Conflict;
use crate::mesh::entry::source_checks::source_name_fault;
use crate::mesh::entry::{EntryKey, INTENTIONS};
use crate::placement::DEFAULT;
use crate::values::set_member;
use crate::{Consul, Scope, Tenancy, unconfirmed};

/// A key of private state that 0.1.0 set when a create was cut short. The id in the state is then
/// not Consul's.
const UNCONFIRMED: &str = "unconfirmed";

/// An intention that Consul names by id.
///
/// Consul drops the id as soon as the destination is written as an entry. The resource then
/// goes on by name, and keeps `meta` in state only. A `moved` block turns it into a
/// `consul_service_intention` with no gap in access.
#[derive(Clone, Default, Model)]
#[access(modelled(source_name, source_namespace, destination_name, destination_namespace, action))]
#[access(inert(description, meta, datacenter))]
pub struct Intention {
    /// The intention's id, which stays in state after Consul has dropped it.
    #[field(computed)]
    pub id: String,
    /// The calling service, or `*` for any.
    #[field(required, length = 1..=usize::MAX)]
    pub source_name: String,
    /// The caller's namespace (Consul Enterprise).
    #[field(default = "default", format = crate::tenancy_name)]
    pub source_namespace: String,
    /// The service that is called, or `*` for any.
    #[field(required, replace, length = 1..=usize::MAX)]
    pub destination_name: String,
    /// The destination's namespace (Consul Enterprise).
    #[field(replace, default = "default", format = crate::tenancy_name)]
    pub destination_namespace: String,
    /// Whether to `allow` or `deny` connections from the source to the destination.
    #[field(required, format = format::any_case)]
    pub action: GrantAction,
    /// A note on why the intention exists. It has no effect on traffic.
    pub description: String,
    /// Keys and values to keep with the intention. They have no effect on traffic.
    pub meta: BTreeMap<String, String>,
    /// The datacenter to send requests to. Intentions are the same in all.
    #[field(optional, computed, replace)]
    pub datacenter: String,
}

impl Intention {
    pub fn key(&self) -> EntryKey {
        let scope = Scope { namespace: self.tenancy().namespace, ..Scope::default() };
        EntryKey::new(INTENTIONS, &self.destination_name, &scope)
    }

    /// The source, always with a namespace. In this resource an unset one means `default`, and not
    /// the destination's.
    pub fn source(&self) -> SourceId {
        let namespace =
            if self.source_namespace.is_empty() { DEFAULT } else { &self.source_namespace };
        SourceId {
            name: self.source_name.clone(),
            namespace: namespace.into(),
            ..SourceId::default()
        }
    }

    fn tenancy(&self) -> Tenancy {
        Tenancy::new(&Scope { namespace: self.destination_namespace.clone(), ..Scope::default() })
    }

    /// `meta` reaches Consul only where the destination still has ids.
    fn grant(&self) -> Json {
        let (action, description) = (self.action.clone(), self.description.clone());
        let mut grant = Grant { action, description, permissions: Vec::new() }.to_api();
        set_member(&mut grant, "LegacyMeta", Json::from_iter(self.meta.clone()));
        grant
    }

    fn record(&self) -> Record {
        self.record_of(&self.source().with(self.grant()))
    }

    fn record_of(&self, source: &Json) -> Record {
        Record::of(source, &self.destination_name, &self.tenancy())
    }

    /// Takes in what Consul has. A record without an id cannot store `meta` either, so both then
    /// keep their values from the state.
    fn with(self, record: Record, consul: &Consul) -> Result<Self> {
        let has_id = !record.id.is_empty();
        Ok(Self {
            id: if has_id { record.id } else { self.id },
            meta: if has_id { record.meta } else { self.meta },
            source_name: record.source_name,
            source_namespace: record.source_namespace,
            destination_name: record.destination_name,
            destination_namespace: record.destination_namespace,
            action: GrantAction::from_word(&record.action),
            description: record.description,
            datacenter: consul.datacenter(&self.datacenter)?,
        })
    }

    fn author(&self) -> Author {
        let destination = DestinationScope::from(self.tenancy().scope());
        let source = self.source().within(&self.tenancy());
        let import_id = format!("{source}:{}", destination.display(&self.destination_name));
        Author { type_name: Self::NAME, import_id, legacy_ids: LegacyIds::default() }
    }

    fn find_by_name(&self, consul: &Consul) -> Result<Option<Record>> {
        let destination = Destination::fetch(consul, &self.key())?;
        Ok(destination.source(&self.source()).map(|source| self.record_of(source)))
    }

    /// Finds the intention by id, or by name if Consul has dropped its id. One with the same name
    /// and another id was created anew by someone else.
    fn find(&self, consul: &Consul) -> Result<Option<Record>> {
        match legacy::find(consul, &self.id)? {
            None => Ok(self.find_by_name(consul)?.filter(|record| record.id.is_empty())),
            found => Ok(found),
        }
    }

    fn grants_as(&self, found: &Record) -> bool {
        let own = self.record();
        let terms = |it: &Record| {
            [&it.source_namespace, &it.source_name, &it.action, &it.description].map(String::clone)
        };
        terms(found) == terms(&own)
    }

    /// What Consul holds, if that is still what the plan saw.
    fn find_unchanged(&self, consul: &Consul) -> Result<Option<Record>> {
        match self.find(consul)? {
            Some(found) if !self.grants_as(&found) => Err(self.changed().into()),
            found => Ok(found),
        }
    }

    fn changed(&self) -> Conflict {
        Conflict::Changed(format!(
            "the intention from {} to {}",
            self.source_name, self.destination_name
        ))
    }

    fn read_back(self, cx: &mut Context<Consul>) -> Result<Self> {
        cx.checkpoint(&self);
        let held = self.find(cx.client)?.context("it was deleted right after it was written")?;
        self.with(held, cx.client)
    }

    fn write_by_name(&self, changes: Vec<Change>, cx: &mut Context<Consul>) -> Result<Self> {
        let held = change::write(cx, &self.key(), changes, self.author())?;
        let held =
            held.source(&self.source()).context("it was deleted right after it was written")?;
        if legacy::id_of(held).is_none() && !self.meta.is_empty() {
            cx.warn(format!(
                "`meta` is kept in state only. Consul has no place for it on intentions to {}, since \
                 that destination has been written by name.",
                self.destination_name
            ));
        }
        self.clone().with(self.record_of(held), cx.client)
    }
}

impl Resource for Intention {
    type Client = Consul;
    const NAME: &str = "consul_intention";
    const IMPORT_ID: &str = "`<source>:<destination>`, or the intention's id";
    const DEPRECATED: Option<&str> = Some("Use `consul_service_intention`, with a `moved` block.");
    const LIST: Option<List<Self>> = Some(list);

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let consul = cx.client;
        self.datacenter = consul.datacenter(&self.datacenter)?;
        // A stand-in id until Consul assigns one, which it may never do.
        self.id = uuid::Uuid::new_v4().to_string();
        destination::forget(consul, &self.key())?;
        let post = legacy::request(consul, Method::POST, None)?.json(&self.record());
        let landed =
            || Ok(self.find_by_name(consul)?.filter(|it| !it.id.is_empty() && self.grants_as(it)));
        let error = match consul.http.create_once(|| post.fetch::<Record>(), landed) {
            Ok(created) => return Self { id: created.id, ..self }.read_back(cx),
            Err(error) => error,
        };
        let refusal = error.downcast_ref::<palisade_http::Error>();
        let outcome = if refusal.is_some_and(|it| legacy::is_duplicate(it) || legacy::is_closed(it))
        {
            self.write_by_name(vec![Change::create(self.source(), self.grant())], cx)
        } else {
            Err(error)
        };
        unconfirmed::record(outcome, &self, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let consul = cx.client;
        if cx.private().remove(UNCONFIRMED).is_some() {
            return self.recover(&Json::Null, cx);
        }
        // Look by name first, since that also finds an intention whose id Consul has dropped.
        let named = match self.destination_name.as_str() {
            "" => None,
            _ => refresh_source(consul, &self.key(), &self.source())?.map(|it| self.record_of(&it)),
        };
        let record = match named.filter(|it| it.id.is_empty() || it.id == self.id) {
            None => legacy::find(consul, &self.id)?,
            named => named,
        };
        record.map(|record| self.with(record, consul)).transpose()
    }

    fn recover(self, _: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let found = self.find_by_name(cx.client)?.filter(|found| self.grants_as(found));
        found.map(|record| self.with(record, cx.client)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let consul = cx.client;
        let Some(found) = prior.find_unchanged(consul)? else { bail!(prior.changed()) };
        if !found.id.is_empty() {
            destination::forget(consul, &self.key())?;
            match legacy::request(consul, Method::PUT, Some(&found.id))?.json(&self.record()).send()
            {
                Ok(_) => return self.read_back(cx),
                Err(error) if legacy::is_gone(&error) || legacy::is_closed(&error) => {}
                Err(error) if legacy::is_duplicate(&error) => {
                    bail!(self.author().taken(&self.source(), &self.destination_name))
                }
                Err(error) => return Err(error.into()),
            }
        }
        let changes = if self.source() == prior.source() {
            vec![Change::update(self.source(), prior.grant(), self.grant())]
        } else {
            let release = Change::release(prior.source(), prior.grant(), &prior.key(), cx);
            release.into_iter().chain([Change::create(self.source(), self.grant())]).collect()
        };
        self.write_by_name(changes, cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let consul = cx.client;
        let Some(change) = Change::release(self.source(), self.grant(), &self.key(), cx) else {
            return Ok(());
        };
        let Some(found) = self.find_unchanged(consul)? else { return Ok(()) };
        if !found.id.is_empty() && matches!(change.wanted, Wanted::Absent) {
            destination::forget(consul, &self.key())?;
            match legacy::request(consul, Method::DELETE, Some(&found.id))?.send() {
                Err(error) if !legacy::is_gone(&error) && !legacy::is_closed(&error) => {
                    bail!(error)
                }
                Err(_) if self.find(consul)?.is_none() => return Ok(()),
                // It has just lost its id, so delete it by name below.
                Err(_) => {}
                Ok(_) => {
                    let is_gone = legacy::find(consul, &found.id)?.is_none();
                    ensure!(is_gone, "Consul accepted its removal, and still holds it");
                    return Ok(());
                }
            }
        }
        change::write(cx, &self.key(), vec![change], self.author()).map(drop)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        let change = Change::abandon(self.source(), self.grant());
        change::write(cx, &self.key(), vec![change], self.author()).map(drop)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        vec![grant_name(consul, &self.key(), &self.source())]
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        if uuid::Uuid::try_parse(id).is_ok() {
            // Start from the defaults. The refresh that follows keeps this spelling if Consul's
            // answer means the same.
            let (source_namespace, destination_namespace) = (DEFAULT.into(), DEFAULT.into());
            let id = id.to_owned();
            return Ok(Self { id, source_namespace, destination_namespace, ..Self::default() });
        }
        let named = ServiceIntention::import(id, cx)?;
        let destination = Destination::fetch(cx.client, &named.place.key(&named.destination_name))?;
        let source =
            destination.source(&named.caller.id()).context("there is no such intention")?;
        let record = Record::of(source, &named.destination_name, destination.tenancy());
        Self { id: uuid::Uuid::new_v4().to_string(), ..Self::default() }.with(record, cx.client)
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn display_name(&self) -> String {
        format!("{}:{}", self.source_name, self.destination_name)
    }

    fn validate(&self, check: &mut Check) {
        if let Some(fault) = source_name_fault(&self.source_name) {
            check.error(field!(self.source_name), fault);
        }
    }
}

/// Lists only the intentions that still have an id. `consul_service_intention` lists all.
fn list(consul: &Consul) -> Result<Vec<Intention>> {
    let mut found = Vec::new();
    for entry in all_entries(consul, &Scope::default())? {
        let destination = Destination::from(entry);
        for source in destination.sources.values().filter(|it| legacy::id_of(it).is_some()) {
            let record = Record::of(source, destination.name(), destination.tenancy());
            found.push(Intention::default().with(record, consul)?);
        }
    }
    Ok(found)
}
