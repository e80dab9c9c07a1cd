//! Requests to the catalog, which leaves out whatever a token may not see.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_http::Proof;
use palisade_model::{Json, text_of};
use palisade_rules::Resource;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use crate::refusal::is_filtered;
use crate::values::set_member;
use crate::{Consul, Refusal, Routed, Says, Target, txn};

pub struct Registry<'a> {
    pub consul: &'a Consul,
    pub target: Target<'a>,
}

/// A node and the services on it, as Consul gave them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Registration {
    pub node: Json,
    services: Option<Vec<Json>>,
}

/// The instances of one service.
pub struct Instances<T> {
    pub visible: Vec<T>,
    /// Consul left out some that the token may not read.
    pub is_filtered: bool,
}

impl Registration {
    pub fn services(&self) -> impl Iterator<Item = &Json> {
        self.services.iter().flatten()
    }

    pub fn service(&self, id: &str) -> Option<&Json> {
        self.services().find(|service| text_of(service, "ID").eq_ignore_ascii_case(id))
    }

    pub fn address(&self) -> &str {
        text_of(&self.node, "Address")
    }
}

impl Registry<'_> {
    /// `None` only if there is no such node.
    pub fn node(&self, name: &str) -> Result<Option<Registration>> {
        if let Some(found) = self.visible_node(name)? {
            return Ok(Some(found));
        }
        if self.is_absent(json!({"Node": {"Verb": "get", "Node": {"Node": name}}}))? {
            return Ok(None);
        }
        // The node exists. Either it was registered a moment ago, or the token may not read it.
        let hidden = || txn::hidden(Resource::Node, name);
        self.visible_node(name)?.ok_or_else(hidden).map(Some)
    }

    /// Like [`Self::node`], but also `None` if the token may not read the node. Such a token cannot
    /// overwrite it either.
    pub fn visible_node(&self, name: &str) -> Result<Option<Registration>> {
        // Not `/v1/catalog/node`: that checks the token against each service's id instead of its
        // name, and so hides services that it may read.
        let request = self.consul.get("/v1/catalog/node-services").segments(name).to(self.target);
        Ok(request.fetch::<Option<Registration>>()?.filter(|it| !it.node.is_null()))
    }

    /// `None` only if the node has no such service.
    pub fn service<'r>(
        &self,
        on: &'r Registration,
        id: &str,
        name: &str,
    ) -> Result<Option<&'r Json>> {
        if let Some(found) = on.service(id) {
            return Ok(Some(found));
        }
        let service = json!({"ID": id});
        let read = json!({"Service": {"Verb": "get", "Node": text_of(&on.node, "Node"), "Service": service}});
        if self.is_absent(read)? {
            return Ok(None);
        }
        Err(txn::hidden(Resource::Service, if name.is_empty() { id } else { name }))
    }

    pub fn nodes(&self) -> Result<Vec<Json>> {
        Ok(self.consul.get("/v1/catalog/nodes").to(self.target).fetch()?)
    }

    pub fn instances<T: DeserializeOwned>(&self, service: &str) -> Result<Instances<T>> {
        let request = self.consul.get("/v1/catalog/service").segment(service);
        let answer = self.consul.direct(request, self.target)?.send()?;
        let visible = answer.json::<Option<Vec<T>>>()?.unwrap_or_default();
        Ok(Instances { visible, is_filtered: is_filtered(&answer) })
    }

    pub fn checks(&self, node: &str, service_id: &str) -> Result<Vec<Json>> {
        let all: Vec<Json> =
            self.consul.get("/v1/health/node").segments(node).to(self.target).fetch()?;
        Ok(all.into_iter().filter(|check| text_of(check, "ServiceID") == service_id).collect())
    }

    pub fn register(&self, registration: &Json) -> Result<()> {
        self.write("/v1/catalog/register", registration)
    }

    /// Registers a node, and keeps what else is known of it if it is there.
    pub fn register_node(
        &self,
        name: &str,
        address: &str,
        meta: Option<&BTreeMap<String, String>>,
    ) -> Result<()> {
        let live = self.node(name)?.map(|it| it.node).unwrap_or_default();
        let mut node = json!({"Node": name, "Address": address, "NodeMeta": meta.map(|it| json!(it)).or(live.get("Meta").cloned())});
        for key in ["ID", "TaggedAddresses", "Locality"] {
            if let Some(value) = live.get(key) {
                set_member(&mut node, key, value.clone());
            }
        }
        self.register(&node)
    }

    /// Succeeds even if it is not registered.
    pub fn deregister(&self, what: &Json) -> Result<()> {
        match self.write("/v1/catalog/deregister", what) {
            Err(error) if error.says(Refusal::UnknownServiceOrCheck) => Ok(()),
            outcome => outcome,
        }
    }

    /// These endpoints take the datacenter from the body.
    fn write(&self, path: &str, body: &Json) -> Result<()> {
        let mut body = body.clone();
        set_member(&mut body, "Datacenter", self.target.datacenter);
        self.consul.put(path).to(self.target).json(&body).proven_by(Proof::True).send()?;
        Ok(())
    }

    fn is_absent(&self, read: Json) -> Result<bool> {
        Ok(!txn::run::<IgnoredAny>(self.consul, self.target, &[read])?.absent().is_empty())
    }
}
