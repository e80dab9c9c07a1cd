//! Reading a mesh from Consul.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use palisade_http::{Request, Response};
use palisade_model::{Json, Model};
use serde::Deserialize;

use super::{Effect, Mesh, Rule, Service};
use crate::mesh::intentions::{Grant, Jwt, Permission, SourceId};
use crate::{Consul, Routed, Target};

/// An intention as every version of Consul lists it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Record {
    source_name: String,
    #[serde(rename = "SourceNS")]
    source_namespace: String,
    source_partition: String,
    source_peer: String,
    source_sameness_group: String,
    destination_name: String,
    #[serde(rename = "DestinationNS")]
    destination_namespace: String,
    destination_partition: String,
    action: String,
    permissions: Option<Vec<Json>>,
    #[serde(rename = "JWT")]
    jwt: Option<Json>,
    description: String,
}

impl Service {
    /// Reads a name as a user gives it, in the client's namespace and partition unless it says so.
    pub fn named(text: &str, consul: &Consul) -> Result<Self> {
        Ok(Self::beside(SourceId::parse(text)?, &Self::any_at_home(consul)))
    }

    /// The wildcard of the client's namespace and partition.
    pub fn any_at_home(consul: &Consul) -> Self {
        let (namespace, partition) = (consul.namespace.clone(), consul.partition.clone());
        Self::new(SourceId { name: "*".into(), namespace, partition, ..SourceId::default() })
    }
}

impl Mesh {
    /// Every intention that the token may read.
    pub fn load(consul: &Consul) -> Result<Self> {
        let answer = consul.get("/v1/connect/intentions").send()?;
        let records: Option<Vec<Record>> = answer.json()?;
        let mut mesh = Self::from_records(records.unwrap_or_default(), &answer, consul)?;
        // Older servers filter the list without saying so, but refuse a match on any odd name.
        let probe = consul.get("/v1/connect/intentions/match").query("by", "destination");
        let probe = probe.query("name", uuid::Uuid::new_v4()).send();
        mesh.is_partial |= probe.is_err_and(|error| error.status() == Some(403));
        Ok(mesh)
    }

    /// The intentions that have a say at one destination. Unlike the list, which hides what the
    /// token may not read, this is whole or fails.
    pub fn around(consul: &Consul, destination: &Service) -> Result<Self> {
        let SourceId { name, namespace, partition, .. } = destination.id();
        let name = format!("{}/{name}", if namespace.is_empty() { "default" } else { namespace });
        let get = |path| consul.get(path).to(Target { partition, ..Target::default() });
        let request =
            get("/v1/connect/intentions/match").query("by", "destination").query("name", &name);
        let answer = request
            .send()
            .with_context(|| format!("cannot read the intentions of {destination}"))?;
        let matches: BTreeMap<String, Option<Vec<Record>>> = answer.json()?;
        let records = matches.into_values().flatten().flatten().collect();
        let mut mesh = Self::from_records(records, &answer, consul)?;
        if mesh.allows_by_default.is_none() && !mesh.rules().any(|it| it.source.is_wildcard()) {
            mesh.allows_by_default =
                allows_a_stranger(get("/v1/connect/intentions/check").query("destination", name));
        }
        Ok(mesh)
    }

    fn from_records(records: Vec<Record>, answer: &Response, consul: &Consul) -> Result<Self> {
        let mut mesh = Self {
            allows_by_default: default_policy(consul, answer).map(|it| it == "allow"),
            is_partial: answer.header("x-consul-results-filtered-by-acls") == Some("true"),
            ..Self::default()
        };
        for record in records {
            mesh.insert(record.into_rule()?);
        }
        Ok(mesh)
    }
}

/// Only the agent's own description has `default_intention_policy`, and not every token may read it.
fn default_policy(consul: &Consul, answer: &Response) -> Option<String> {
    let agent: Json = consul.get("/v1/agent/self").fetch().unwrap_or_default();
    let setting = |name: &str| agent.get("DebugConfig")?.get(name);
    let text = |name| setting(name)?.as_str().filter(|it| !it.is_empty());
    let policy = text("DefaultIntentionPolicy")
        .or(answer.header("x-consul-default-acl-policy"))
        .or((setting("ACLsEnabled") == Some(&Json::Bool(false))).then_some("allow"))
        .or(text("ACLDefaultPolicy"));
    policy.map(str::to_owned)
}

fn allows_a_stranger(check: Request) -> Option<bool> {
    check.query("source", uuid::Uuid::new_v4()).fetch::<Json>().ok()?.get("Allowed")?.as_bool()
}

impl Record {
    fn into_rule(self) -> Result<Rule> {
        let permissions = self.permissions.iter().flatten().map(Permission::from_api);
        let grant = Grant {
            action: self.action,
            permissions: permissions.collect::<Result<_, _>>()?,
            ..Grant::default()
        };
        Ok(Rule {
            source: Service::new(SourceId {
                name: self.source_name,
                namespace: self.source_namespace,
                partition: self.source_partition,
                peer: self.source_peer,
                sameness_group: self.source_sameness_group,
            }),
            destination: Service::new(SourceId {
                name: self.destination_name,
                namespace: self.destination_namespace,
                partition: self.destination_partition,
                ..SourceId::default()
            }),
            effect: Effect::of(grant, self.jwt.as_ref().map(Jwt::from_api).transpose()?.as_ref()),
            description: self.description,
        })
    }
}
