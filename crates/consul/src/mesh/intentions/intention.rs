//! `consul_intention`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail};
use palisade_http::{Method, Request};
use palisade_model::{Json, Model, format};
use palisade_plugin::{Context, List, Resource};

use super::destination::{self, Destination, all_entries, refresh_source};
use super::legacy::{self, PATH, Record};
use super::{DestinationScope, Grant, ServiceIntention, SourceId, queue};
use crate::mesh::entry::{EntryKey, INTENTIONS, Tenancy};
use crate::placement::DEFAULT;
use crate::unconfirmed;
use crate::{Consul, Routed, Scope, Target};

/// In private state: the create was cut short, so the id in state is not Consul's.
const UNCONFIRMED: &str = "unconfirmed";

/// An intention that Consul names by id.
///
/// Consul drops the id as soon as anything else writes to the same destination. The resource then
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
    /// `allow` or `deny`.
    #[field(required, format = format::any_case, one_of = &["allow", "deny"])]
    pub action: String,
    /// Free text.
    pub description: String,
    /// Free labels.
    pub meta: BTreeMap<String, String>,
    /// The datacenter to send requests to. Intentions are the same in all.
    #[field(optional, computed, replace)]
    pub datacenter: String,
}

impl Intention {
    pub fn key(&self) -> EntryKey {
        let namespace = in_namespace(&self.destination_namespace).namespace;
        let scope = Scope { namespace, ..Scope::default() };
        EntryKey::new(INTENTIONS, &self.destination_name, &scope)
    }

    pub fn source(&self) -> SourceId {
        let (name, namespace) =
            (self.source_name.clone(), in_namespace(&self.source_namespace).namespace);
        SourceId { name, namespace, ..SourceId::default() }
    }

    fn grant(&self) -> Json {
        let (action, description) = (self.action.to_lowercase(), self.description.clone());
        Grant { action, description, permissions: Vec::new() }.to_api()
    }

    fn record(&self) -> Record {
        let source = self.source().with(self.grant());
        let record =
            Record::of(&source, &self.destination_name, &in_namespace(&self.destination_namespace));
        Record { meta: Some(self.meta.clone()), ..record }
    }

    /// A record without an id has no place for `meta` either.
    fn with(self, record: Record, consul: &Consul) -> Result<Self> {
        let has_id = !record.id.is_empty();
        Ok(Self {
            id: if has_id { record.id } else { self.id },
            meta: if has_id { record.meta.unwrap_or_default() } else { self.meta },
            source_name: record.source_name,
            source_namespace: record.source_namespace,
            destination_name: record.destination_name,
            destination_namespace: record.destination_namespace,
            action: record.action,
            description: record.description,
            datacenter: consul.datacenter(&self.datacenter)?,
        })
    }

    fn record_of(&self, source: &Json) -> Record {
        Record::of(source, &self.destination_name, &in_namespace(&self.destination_namespace))
    }

    /// For a write by id.
    fn at<'a>(&self, consul: &'a Consul, method: Method) -> Result<Request<'a>> {
        destination::forget(consul, &self.key())?;
        Ok(in_primary(consul, method)?.segment(&self.id))
    }

    fn taken(&self) -> String {
        let tenancy = in_namespace(&self.destination_namespace);
        let source = self.source().within(&tenancy);
        let destination = DestinationScope::from(tenancy.scope()).display(&self.destination_name);
        let id = format!("{source}:{destination}");
        queue::taken(&source, &self.destination_name, Self::NAME, &id)
    }

    fn create_by_name(&self, cx: &mut Context<Consul>) -> Result<()> {
        queue::create(cx, &self.key(), self.source(), self.grant(), self.taken())
    }

    /// One that has an id again was made anew by someone else.
    fn delete_by_name(&self, cx: &mut Context<Consul>) -> Result<()> {
        let id = self.source();
        queue::edit(cx, &self.key(), move |destination, _| {
            if destination.source(&id).is_some_and(|source| legacy::id_of(source).is_none()) {
                destination.remove(&id);
            }
            Ok(Vec::new())
        })
    }

    fn warn_of_meta(&self, cx: &mut Context<Consul>) {
        if !self.meta.is_empty() {
            cx.warn(format!(
                "`meta` is kept in state only. Consul has no place for it on intentions to {}, since \
                 that destination has been written by name.",
                self.destination_name
            ));
        }
    }
}

impl Resource for Intention {
    type Client = Consul;
    const NAME: &str = "consul_intention";
    const IMPORT_ID: &str = "`<source>:<destination>`, or the intention's id";
    const DEPRECATED: Option<&str> = Some("Use `consul_service_intention`, with a `moved` block.");
    const LIST: Option<List<Self>> = Some(list);

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let (consul, record) = (cx.client, self.record());
        self.datacenter = consul.datacenter(&self.datacenter)?;
        // Stands in until Consul names one, which it may never do.
        self.id = uuid::Uuid::new_v4().to_string();
        destination::forget(consul, &self.key())?;
        let post = in_primary(consul, Method::POST)?
            .json(&record)
            .proven_by(legacy::proof_of(&Method::POST));
        let landed = || -> Result<Option<Record>> {
            let destination = Destination::fetch(consul, &self.key())?;
            let found = destination.source(&self.source()).map(|source| self.record_of(source));
            let content = |it: &Record| (it.action.clone(), it.description.clone());
            Ok(found.filter(|found| !found.id.is_empty() && content(found) == content(&record)))
        };
        let error = match consul.http.create_once(|| post.fetch::<Record>(), landed) {
            Ok(created) => return Ok(Self { id: created.id, ..self }),
            Err(error) => error,
        };
        match error.downcast_ref::<palisade_http::Error>() {
            Some(refusal) if legacy::is_duplicate(refusal) => bail!(self.taken()),
            Some(refusal) if legacy::is_closed(refusal) => {
                unconfirmed::record(self.create_by_name(cx), &self, cx)?;
            }
            _ => {
                cx.private().insert(UNCONFIRMED.into(), true.into());
                return unconfirmed::record(Err(error), &self, cx);
            }
        }
        self.warn_of_meta(cx);
        Ok(self)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let consul = cx.client;
        // By name first, since that also finds one whose id is gone.
        let named = match self.destination_name.as_str() {
            "" => None,
            _ => refresh_source(consul, &self.key(), &self.source())?.map(|it| self.record_of(&it)),
        };
        let any_id = cx.private().remove(UNCONFIRMED).is_some();
        let record = match named.filter(|it| any_id || it.id.is_empty() || it.id == self.id) {
            None => match in_primary(consul, Method::GET)?.segment(&self.id).fetch() {
                Err(error) if legacy::is_gone(&error) => None,
                found => Some(found?),
            },
            named => named,
        };
        record.map(|record| self.with(record, consul)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        match self
            .at(cx.client, Method::PUT)?
            .json(&self.record())
            .proven_by(legacy::proof_of(&Method::PUT))
            .send()
        {
            Err(error) if legacy::is_gone(&error) || legacy::is_closed(&error) => {}
            outcome => return Ok(outcome.map(|_| self)?),
        }
        if self.source() == prior.source() {
            queue::update(cx, &self.key(), self.source(), self.grant())?;
        } else {
            let (old, new, grant, taken) =
                (prior.source(), self.source(), self.grant(), self.taken());
            queue::edit(cx, &self.key(), move |destination, may_be_ours| {
                let is_renamed = may_be_ours && destination.source(&old).is_none();
                anyhow::ensure!(is_renamed || destination.source(&new).is_none(), "{taken}");
                destination.remove(&old);
                destination.put(&new, grant.clone());
                Ok(Vec::new())
            })?;
        }
        self.warn_of_meta(cx);
        Ok(self)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        match self
            .at(cx.client, Method::DELETE)?
            .proven_by(legacy::proof_of(&Method::DELETE))
            .send()
        {
            Err(error) if legacy::is_gone(&error) || legacy::is_closed(&error) => {
                self.delete_by_name(cx)
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        if uuid::Uuid::try_parse(id).is_ok() {
            // The refresh that follows keeps these wherever Consul means the same.
            let (source_namespace, destination_namespace) = (DEFAULT.into(), DEFAULT.into());
            let id = id.to_owned();
            return Ok(Self { id, source_namespace, destination_namespace, ..Self::default() });
        }
        let named = ServiceIntention::import(id, cx)?;
        let destination = Destination::fetch(cx.client, &named.place.key(&named.destination_name))?;
        let source =
            destination.source(&named.caller.id()).context("there is no such intention")?;
        let record = Record::of(source, &named.destination_name, &destination.tenancy);
        Self { id: uuid::Uuid::new_v4().to_string(), ..Self::default() }.with(record, cx.client)
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn display_name(&self) -> String {
        format!("{}:{}", self.source_name, self.destination_name)
    }
}

/// Only those that still have an id; `consul_service_intention` lists all.
fn list(consul: &Consul) -> Result<Vec<Intention>> {
    let mut found = Vec::new();
    for entry in all_entries(consul, &Scope::default())? {
        let Destination { sources, rest, tenancy, .. } = Destination::from(entry);
        let name = rest.get("Name").and_then(Json::as_str).unwrap_or_default();
        for (_, source) in sources.iter().filter(|(_, source)| legacy::id_of(source).is_some()) {
            found.push(Intention::default().with(Record::of(source, name, &tenancy), consul)?);
        }
    }
    Ok(found)
}

fn in_namespace(namespace: &str) -> Tenancy {
    Tenancy::new(&Scope { namespace: namespace.to_owned(), partition: String::new() })
}

fn in_primary(consul: &Consul, method: Method) -> Result<Request<'_>> {
    let datacenter = &consul.primary_datacenter()?;
    Ok(consul
        .request(method, PATH)
        .without_query("ns")
        .to(Target { datacenter, ..Target::default() }))
}
