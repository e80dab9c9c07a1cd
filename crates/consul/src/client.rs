//! Requests to Consul: routing, and the datacenters' names.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result};
use palisade_http::{Client, Interrupt, Locks, Method, ReadAhead, Request};
use palisade_model::Json;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use crate::{Connection, OnExisting, Scope, Target};

pub struct Consul {
    pub http: Client,
    /// Replaced by a login.
    pub token: String,
    pub(crate) is_logged_in: bool,
    pub on_existing: OnExisting,
    /// For read-modify-write of an object that has no check-and-set.
    pub locks: Locks,
    pub(crate) datacenter: String,
    pub(crate) namespace: String,
    pub(crate) partition: String,
    listed: ReadAhead<Arc<RawValue>>,
    own_datacenter: Mutex<Option<String>>,
    primary_datacenter: Mutex<Option<String>>,
    has_sought_primary: AtomicBool,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Consul {
    /// Sends no request.
    pub fn connect(connection: &Connection, interrupt: Interrupt) -> Result<Self> {
        let settings = palisade_http::Settings {
            dialect: crate::refusal::DIALECT,
            ..connection.http_settings()?
        };
        Ok(Self {
            http: Client::new(settings, interrupt)?,
            token: connection.resolve_token()?,
            is_logged_in: false,
            on_existing: OnExisting::Fail,
            locks: Locks::default(),
            datacenter: connection.datacenter.clone(),
            namespace: connection.tenancy_setting("CONSUL_NAMESPACE", "x-consul-namespace"),
            partition: connection.tenancy_setting("CONSUL_PARTITION", "x-consul-partition"),
            listed: ReadAhead::default(),
            own_datacenter: Mutex::default(),
            primary_datacenter: Mutex::default(),
            has_sought_primary: AtomicBool::default(),
            shared: Mutex::default(),
        })
    }

    /// Makes the parts of `scope` that are set the default for every request.
    pub fn within(mut self, scope: Scope) -> Self {
        for (default, chosen) in
            [(&mut self.namespace, scope.namespace), (&mut self.partition, scope.partition)]
        {
            if !chosen.is_empty() {
                *default = chosen;
            }
        }
        self
    }

    pub fn get(&self, path: &str) -> Request<'_> {
        self.request(Method::GET, path)
    }

    /// Repeated after a lost answer. A create that must not be needs `.at_most_once()`.
    pub fn put(&self, path: &str) -> Request<'_> {
        self.request(Method::PUT, path)
    }

    pub fn post(&self, path: &str) -> Request<'_> {
        self.request(Method::POST, path)
    }

    pub fn delete(&self, path: &str) -> Request<'_> {
        self.request(Method::DELETE, path)
    }

    /// Carries the provider's token, datacenter, namespace and partition.
    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        let Self { datacenter, namespace, partition, token, .. } = self;
        let target = Target { datacenter, namespace, partition, token };
        let request = self.http.request(method, path);
        // If the edition cannot be found out, the request is sent as it is and meets the same fault.
        self.direct(request.clone(), target).unwrap_or_else(|_| request.to(target))
    }

    /// The datacenter that a request goes to: `chosen`, else the provider's, else the agent's.
    pub fn datacenter(&self, chosen: &str) -> Result<String> {
        if let Some(name) = [chosen, &self.datacenter].into_iter().find(|name| !name.is_empty()) {
            return Ok(name.to_owned());
        }
        remember(&self.own_datacenter, || {
            // Sorted by distance, and open to any token, unlike the agent's own description.
            let names: Vec<String> = self.get("/v1/catalog/datacenters").fetch()?;
            if let [only] = names.as_slice() {
                return Ok(only.clone());
            }
            let agent = self.get("/v1/agent/self").fetch::<Json>().ok();
            let named = agent.as_ref().and_then(|it| it.pointer("/Config/Datacenter")?.as_str());
            named
                .map(str::to_owned)
                .or(names.into_iter().next())
                .context("Consul names no datacenter")
        })
    }

    /// Where config entries, intentions and global ACL objects are written, and where a read sees
    /// them at once. Empty when requests go there anyway.
    pub fn primary_datacenter(&self) -> Result<String> {
        self.has_sought_primary.store(true, Ordering::Relaxed);
        remember(&self.primary_datacenter, || {
            // A client with no token is likely to be where ACLs are off.
            let mut ways = [Self::primary_by_replication, Self::primary_by_agent];
            if self.token.is_empty() {
                ways.reverse();
            }
            let found = ways.iter().find_map(|ask| ask(self).transpose()).transpose()?;
            Ok(found.unwrap_or_default())
        })
    }

    /// Calls `read` with [`Self::primary_datacenter`].
    ///
    /// The first read of a run does not wait for that name. It reads where requests go anyway while
    /// the name is looked up, and is made again if that proves to be a secondary.
    pub(crate) fn read_in_primary<T>(&self, read: impl Fn(&str) -> Result<T>) -> Result<T> {
        if self.has_sought_primary.swap(true, Ordering::Relaxed) {
            return read(&self.primary_datacenter()?);
        }
        let (here, lookup) = thread::scope(|scope| {
            let lookup = scope.spawn(|| self.primary_datacenter());
            (read(""), lookup.join())
        });
        let primary = match lookup {
            Ok(outcome) if !self.http.interrupt().is_cancelled() => outcome?,
            // After Ctrl-C only a thread that is cleaning up may send, and that may be this one.
            _ => self.primary_datacenter()?,
        };
        match primary.as_str() {
            "" => here,
            primary => read(primary),
        }
    }

    /// From now on it reads its own datacenter's copies, in place of the primary's originals. Gives
    /// the primary's name, if that is another.
    pub fn read_own_copies(&self) -> Result<Option<String>> {
        let primary = self.primary_datacenter()?;
        *self.primary_datacenter.lock() = Some(String::new());
        Ok(Some(primary).filter(|it| !it.is_empty()))
    }

    /// Needs no right, but has an answer only where ACLs are on.
    fn primary_by_replication(&self) -> Result<Option<String>> {
        let status = self.get_if_allowed("/v1/acl/replication")?;
        Ok(status.map(|status| text_at(&status, "/SourceDatacenter").to_owned()))
    }

    fn primary_by_agent(&self) -> Result<Option<String>> {
        Ok(self.get_if_allowed("/v1/agent/self")?.map(|agent| {
            let primary = text_at(&agent, "/DebugConfig/PrimaryDatacenter");
            let reached = match self.datacenter.as_str() {
                "" => text_at(&agent, "/Config/Datacenter"),
                chosen => chosen,
            };
            if primary == reached { "" } else { primary }.to_owned()
        }))
    }

    fn get_if_allowed(&self, path: &str) -> Result<Option<Json>> {
        match self.get(path).fetch() {
            Err(error) if matches!(error.status(), Some(401 | 403)) => Ok(None),
            Err(error) if error.is_no_endpoint() => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    /// For a refresh: an object's copy from the list that `list` asks for, where `key_field` is
    /// `key`. On `None`, read it singly. See [`ReadAhead::get`].
    pub fn listed(&self, list: &Request, key_field: &str, key: &str) -> Option<Json> {
        let raw = self.listed.get(&list.cache_key(), key, || {
            let objects: Vec<Box<RawValue>> = list.fetch()?;
            let keyed = objects.into_iter().filter_map(|raw| {
                let members: HashMap<&str, &RawValue> = serde_json::from_str(raw.get()).ok()?;
                let key = serde_json::from_str(members.get(key_field)?.get()).ok()?;
                Some((key, Arc::from(raw)))
            });
            Ok::<_, palisade_http::Error>(keyed.collect())
        })?;
        serde_json::from_str(raw.get()).ok()
    }

    /// Call before writing an object that [`Self::listed`] may hold.
    pub fn forget(&self, list: &Request, key: &str) {
        self.listed.forget(&list.cache_key(), key);
    }

    /// One `T` for the life of this client: what an area's resources share, such as a queue.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut shared = self.shared.lock();
        let entry = shared.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        entry.clone().downcast().unwrap_or_default()
    }
}

/// Consul's ways to direct a request.
pub trait Routed {
    #[must_use]
    fn to(self, target: Target) -> Self;
}

impl Routed for Request<'_> {
    fn to(self, target: Target) -> Self {
        let request = self
            .query_if_set("dc", target.datacenter)
            .query_if_set("ns", target.namespace)
            .query_if_set("partition", target.partition);
        match target.token {
            "" => request,
            token => request.header("x-consul-token", token).secret(token),
        }
    }
}

pub(crate) fn text_at<'a>(answer: &'a Json, pointer: &str) -> &'a str {
    answer.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// Concurrent callers wait for the first one's answer. A failure is not remembered.
fn remember(cell: &Mutex<Option<String>>, find: impl FnOnce() -> Result<String>) -> Result<String> {
    let mut cell = cell.lock();
    match &*cell {
        Some(known) => Ok(known.clone()),
        None => Ok(cell.insert(find()?).clone()),
    }
}
