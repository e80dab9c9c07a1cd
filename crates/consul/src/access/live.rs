//! Reading a mesh from Consul.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use palisade_http::{Request, Response};
use palisade_model::{Choice, Json, Model};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::entries::Kind;
use super::rule::{Effect, Rule};
use super::{Action, Mesh, Release, Service, http};
use crate::mesh::entry::is_unknown_kind;
use crate::mesh::intentions::GrantAction;
use crate::mesh::intentions::{Grant, Jwt, Permission, SourceId};
use crate::refusal::is_filtered;
use crate::{Consul, Routed, Target};

/// The most destinations whose intentions are read one by one when the list was filtered.
const MAX_COMPLETED: usize = 500;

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

/// The services that are registered in one datacenter and partition, as far as the token sees them.
pub struct Catalog {
    pub(super) datacenter: String,
    /// The wildcard of each namespace that was listed.
    pub(super) namespaces: BTreeSet<Service>,
    pub(super) services: BTreeSet<Service>,
}

impl Service {
    /// The wildcard of the namespace and partition in which the client works.
    pub fn home(consul: &Consul) -> Result<Self> {
        let tenancy = consul.tenancy(Target::default())?;
        Ok(Self::at(&tenancy.partition, &tenancy.namespace, "*"))
    }

    /// Where to send a request about this service. It spells out `default`: in a [`Service`] an
    /// empty part means `default`, but in a request it means the client's own.
    pub(super) fn target(&self) -> Target<'_> {
        let SourceId { namespace, partition, .. } = self.id();
        let [namespace, partition] =
            [namespace, partition].map(|it| if it.is_empty() { "default" } else { it.as_str() });
        Target { namespace, partition, ..Target::default() }
    }
}

impl Mesh {
    /// Every intention that the token may read, in all namespaces of the partitions of `places`.
    pub fn load(consul: &Consul, places: &[Service]) -> Result<Self> {
        let mut mesh = Self::default();
        let partitions: BTreeSet<_> = places.iter().map(|it| it.id().partition.as_str()).collect();
        for partition in partitions {
            let answer = in_every_namespace(get(consul, "/v1/connect/intentions", partition)?)?;
            mesh.add(answer.json::<Option<Vec<Record>>>()?.unwrap_or_default())?;
            // Older servers filter the list without saying so. To find out, ask for the matches of
            // a random name, which only a token that may read every intention can do.
            let probe =
                matches_of(consul, &Service::at(partition, "", &uuid::Uuid::new_v4().to_string()));
            if is_filtered(&answer) || probe.is_err() {
                mesh.is_partial = true;
            }
            mesh.read_agent(consul, &answer);
            for kind in Kind::ALL {
                mesh.read_entries(consul, kind, partition);
            }
        }
        Ok(mesh)
    }

    /// Reads only what decides calls to one destination. The list hides intentions that the token
    /// may not read, whereas this gets them all or fails.
    pub fn around(consul: &Consul, destination: &Service) -> Result<Self> {
        let mut mesh = Self { is_partial: true, ..Self::default() };
        let answer = mesh.read_matches(consul, destination)?;
        mesh.read_agent(consul, &answer);
        mesh.entries.unread.insert(Kind::ServiceDefaults);
        mesh.read_defaults(consul, destination);
        for kind in Kind::ALL.into_iter().filter(|it| *it != Kind::ServiceDefaults) {
            mesh.read_entries(consul, kind, &destination.id().partition);
        }
        let unnamed_caller_gets_default = !mesh.rules().any(|it| it.source.is_wildcard());
        if mesh.default_policy.is_none()
            && unnamed_caller_gets_default
            && !mesh.release.may_have_default_intention_policy()
        {
            mesh.default_policy = probe_default_policy(consul, destination);
        }
        Ok(mesh)
    }

    /// Fills the gaps of a filtered list: reads all intentions of each of these destinations, where
    /// the token may.
    pub(super) fn complete_at_each(&mut self, consul: &Consul, destinations: &BTreeSet<Service>) {
        for destination in destinations.iter().take(MAX_COMPLETED) {
            if self.read_matches(consul, destination).is_ok() {
                self.read_defaults(consul, destination);
            }
        }
    }

    fn read_matches(&mut self, consul: &Consul, destination: &Service) -> Result<Response> {
        let answer = matches_of(consul, destination)
            .with_context(|| format!("cannot read the intentions of {destination}"))?;
        let matches: BTreeMap<String, Option<Vec<Record>>> = answer.json()?;
        self.add(matches.into_values().flatten().flatten().collect())?;
        for place in destination.patterns() {
            self.entry(&place).is_whole = true;
        }
        Ok(answer)
    }

    fn add(&mut self, records: Vec<Record>) -> Result<()> {
        for record in records {
            let jwt = record.jwt.as_ref().map(Jwt::from_api).transpose()?;
            let rule = record.into_rule()?;
            self.entry(&rule.destination).set_token(jwt.as_ref().and_then(http::carrying));
            self.insert(rule);
        }
        Ok(())
    }

    /// Reads the release and the default policy. Only `/v1/agent/self` has
    /// `default_intention_policy` and says whether ACLs are on. The header of `answer` gives the
    /// ACL default even when ACLs are off.
    fn read_agent(&mut self, consul: &Consul, answer: &Response) {
        let by_header = answer.header("x-consul-default-acl-policy");
        let agent: Json = match consul.get("/v1/agent/self").fetch() {
            Ok(agent) => agent,
            Err(error) => {
                self.release = match consul.get("/v1/agent/version").fetch::<Json>() {
                    Ok(it) => {
                        it["HumanVersion"].as_str().and_then(Release::parse).unwrap_or_default()
                    }
                    Err(error) if error.is_no_endpoint() || error.is_not_found() => {
                        Release::before_1_16()
                    }
                    Err(_) => Release::default(),
                };
                let has_acls = error.status() == Some(403);
                if has_acls && !self.release.may_have_default_intention_policy() {
                    self.default_policy = by_header.map(Action::parse);
                }
                return;
            }
        };
        let text =
            |pointer| agent.pointer(pointer).and_then(Json::as_str).filter(|it| !it.is_empty());
        let version = [text("/Config/Version"), text("/DebugConfig/VersionMetadata")]
            .map(Option::unwrap_or_default);
        self.release = Release::parse(&version.join("+")).unwrap_or_default();
        let is_elsewhere =
            !consul.datacenter.is_empty() && text("/Config/Datacenter") != Some(&consul.datacenter);
        if is_elsewhere {
            return;
        }
        let has_acls = ["/DebugConfig/ACLsEnabled", "/DebugConfig/ACLResolverSettings/ACLsEnabled"]
            .iter()
            .find_map(|it| agent.pointer(it)?.as_bool());
        let by_acls = match has_acls {
            Some(true) => by_header.or(text("/DebugConfig/ACLDefaultPolicy")),
            Some(false) => Some("allow"),
            None => None,
        };
        self.default_policy =
            text("/DebugConfig/DefaultIntentionPolicy").or(by_acls).map(Action::parse);
    }

    fn may_have(&self, kind: Kind) -> bool {
        match kind {
            Kind::ServiceDefaults | Kind::ProxyDefaults | Kind::SamenessGroup => {
                self.release.may_have_permissive_mtls()
            }
            Kind::Mesh => self.release.normalises_paths() != Some(false),
            Kind::Exports => self.release.may_have_peers(),
        }
    }

    fn read_entries(&mut self, consul: &Consul, kind: Kind, partition: &str) {
        let is_community = self.release.is_community();
        // Read the defaults on older servers too, for their exposed paths. Calls within the mesh do
        // not depend on them there, so a failure is ignored.
        let is_wanted =
            self.may_have(kind) || matches!(kind, Kind::ServiceDefaults | Kind::ProxyDefaults);
        if !is_wanted || (kind == Kind::SamenessGroup && is_community) {
            return;
        }
        let send = |it: Request| if is_community { it.send() } else { in_every_namespace(it) };
        let list =
            get(consul, "/v1/config", partition).and_then(|it| send(it.segment(kind.name())));
        let read =
            list.and_then(|answer| Ok((answer.json::<Option<Vec<Json>>>()?, is_filtered(&answer))));
        match read {
            Ok((entries, is_filtered)) => {
                for entry in entries.unwrap_or_default() {
                    let text = |key: &str| entry[key].as_str().unwrap_or_default();
                    let id = kind.of(&Service::at(partition, text("Namespace"), text("Name")));
                    self.entries.set(id.clone(), Some(id.read(&entry)));
                }
                // A request without a token is not told that its list was filtered.
                let may_be_filtered = kind == Kind::ServiceDefaults && self.is_partial();
                if (is_filtered || may_be_filtered) && self.may_have(kind) {
                    self.entries.unread.insert(kind);
                }
            }
            Err(error) if is_unknown_kind(&error) || !self.may_have(kind) => {}
            Err(_) => _ = self.entries.unread.insert(kind),
        }
    }

    fn read_defaults(&mut self, consul: &Consul, service: &Service) {
        let id = Kind::ServiceDefaults.of(service);
        if !self.may_have(Kind::ServiceDefaults) || service.is_wildcard() {
            return self.entries.set(id, None);
        }
        let request = consul.get("/v1/config/service-defaults").segment(&service.id().name);
        if let Ok(entry) = at(consul, request, service).and_then(|it| it.find::<Json>()) {
            self.entries.set(id.clone(), entry.map(|it| id.read(&it)));
        }
    }
}

impl Catalog {
    /// Lists the namespace of `home`, and every other of its partition that an intention names.
    pub fn read(consul: &Consul, home: &Service, mesh: &Mesh) -> Result<Self> {
        let named = mesh.rules().flat_map(|it| [&it.source, &it.destination]);
        let local = named.filter(|it| it.origin() == home.origin() && it.id().namespace != "*");
        let wanted: BTreeSet<_> = local.chain([home]).map(|it| it.renamed("*")).collect();
        let (mut namespaces, mut services) = (BTreeSet::new(), BTreeSet::new());
        for namespace in wanted {
            let request = at(consul, consul.get("/v1/catalog/services"), &namespace)?;
            let names = match request.fetch::<BTreeMap<String, IgnoredAny>>() {
                Err(_) if namespace != *home => continue,
                names => names?.into_keys(),
            };
            let names = names.filter(|name| name != "consul" && !name.ends_with("-sidecar-proxy"));
            services.extend(names.map(|name| namespace.renamed(&name)));
            namespaces.insert(namespace);
        }
        Ok(Self { datacenter: consul.datacenter("")?, namespaces, services })
    }
}

/// Directs `request` to the namespace and partition of `place`.
pub(super) fn at<'a>(
    consul: &Consul,
    request: Request<'a>,
    place: &Service,
) -> palisade_http::Result<Request<'a>> {
    consul.direct(request, place.target())
}

fn get<'a>(consul: &'a Consul, path: &str, partition: &str) -> palisade_http::Result<Request<'a>> {
    at(consul, consul.get(path), &Service::at(partition, "", "*"))
}

/// The community edition refuses to be asked for namespaces, and has only one.
fn in_every_namespace(request: Request) -> palisade_http::Result<Response> {
    match request.clone().to(Target { namespace: "*", ..Target::default() }).send() {
        Err(error) if error.status() == Some(400) => request.send(),
        answer => answer,
    }
}

fn with_namespace(service: &Service) -> String {
    let SourceId { name, namespace, .. } = service.id();
    format!("{}/{name}", if namespace.is_empty() { "default" } else { namespace })
}

fn matches_of(consul: &Consul, destination: &Service) -> palisade_http::Result<Response> {
    let request = get(consul, "/v1/connect/intentions/match", &destination.id().partition)?;
    request.query("by", "destination").query("name", with_namespace(destination)).send()
}

fn probe_default_policy(consul: &Consul, destination: &Service) -> Option<Action> {
    let check = get(consul, "/v1/connect/intentions/check", &destination.id().partition).ok()?;
    let check = check
        .query("destination", with_namespace(destination))
        .query("source", uuid::Uuid::new_v4());
    let is_allowed = check.fetch::<Json>().ok()?.get("Allowed")?.as_bool()?;
    Some(if is_allowed { Action::Allow } else { Action::Deny })
}

impl Record {
    fn into_rule(self) -> Result<Rule> {
        let permissions = self.permissions.iter().flatten().map(Permission::from_api);
        let grant = Grant {
            action: GrantAction::from_word(&self.action),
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
            destination: Service::at(
                &self.destination_partition,
                &self.destination_namespace,
                &self.destination_name,
            ),
            effect: Effect::of(&grant),
            description: self.description,
        })
    }
}
