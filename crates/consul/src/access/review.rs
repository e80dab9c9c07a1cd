//! Reads the cluster that a plan is for, and lays the plan over it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use palisade_access::plan::{ProviderBlock, Setting};
use palisade_access::review::{Forecast, Reading, Review, System, Written};
use palisade_http::{Method, signals};
use palisade_model::{Attribute, Value};

use super::contribution::UNKNOWN;
use super::entries::Kind;
use super::planned::{Edit, apply, is_modelled};
use super::{Action, Mesh, Service, documents};
use crate::{Connection, Consul, Scope};

pub(crate) const UNNAMED_CLUSTER: &str = "The plan does not say which Consul it is for, so what is safe only on the one that was read is unknown. \
     Set `address` in the provider block, or give --http-addr or --trust-environment.";

#[derive(Clone)]
pub struct ConsulSystem {
    pub reading: Reading,
    /// What the command line gives. A provider block comes first, except for the token.
    pub flags: Connection,
    pub scope: Scope,
    pub default_policy: Option<Action>,
}

/// A cluster that has been read.
pub(super) struct Live<'a> {
    pub mesh: Mesh,
    pub edits: Vec<Edit<'a>>,
}

impl System for ConsulSystem {
    type Policy = Mesh;

    const SERVER_ARGUMENTS: &[&str] = &["address"];

    fn forecast(
        &self,
        block: &ProviderBlock,
        resources: &[Written],
        gaps: &mut Review,
    ) -> Result<Option<Forecast<Mesh>>> {
        report_unmodelled(resources, gaps)?;
        let resources: Vec<_> =
            resources.iter().filter(|it| is_modelled(&it.resource.type_name)).copied().collect();
        if !resources.iter().any(|it| it.resource.is_written()) {
            return Ok(None);
        }
        let live = self.connect_to_mesh(block).and_then(|it| self.read_from(&it, &resources, gaps));
        let (Live { mesh: mut before, edits }, is_read) = match live {
            Ok(live) => (live, true),
            Err(cause) => {
                gaps.lacks(format!(
                    "Consul was not read, so what other states own is not counted ({cause:#})."
                ));
                (Live { mesh: self.unread(), edits: self.edits(&resources, &self.home())? }, false)
            }
        };
        gaps.changes.extend(edits.iter().flat_map(Edit::unnamed_paths));
        if before.default_policy.is_none() {
            gaps.lacks("Consul's default policy is not known; give --default-policy.");
        }
        let mut alternative = None;
        if is_read && !self.is_sure_of(block) {
            gaps.lacks(UNNAMED_CLUSTER);
            let mut before = self.unread();
            let (after, _) = apply(&edits, &mut before);
            alternative = Some((
                [before, after],
                "the plan is for another cluster than the one that was read".into(),
            ));
        }
        let (after, causes) = apply(&edits, &mut before);
        Ok(Some(Forecast { before, after, alternative, causes, unproved: BTreeMap::new() }))
    }
}

impl ConsulSystem {
    /// Whether the cluster that [`Self::connect`] reaches is known to be that of the plan.
    pub(crate) fn is_sure_of(&self, block: &ProviderBlock) -> bool {
        named_address(block).is_some() || self.is_vouched_for()
    }

    fn is_vouched_for(&self) -> bool {
        self.reading == Reading::TrustingEnvironment || !self.flags.address.is_empty()
    }

    /// Connects without the block's namespace. Provider blocks for one server may differ in it, so
    /// [`Self::edits`] gives each resource its own.
    pub(super) fn connect_to_mesh(&self, block: &ProviderBlock) -> Result<Consul> {
        self.connect_in(block, Value::Null)
    }

    pub(super) fn read_from<'a>(
        &self,
        consul: &Consul,
        resources: &[Written<'a>],
        gaps: &mut Review,
    ) -> Result<Live<'a>> {
        let home = Service::home(consul)?;
        let edits = self.edits(resources, &home)?;
        let touched: BTreeSet<_> = edits
            .iter()
            .filter(|it| it.is_written())
            .flat_map(Edit::destinations)
            .cloned()
            .collect();
        let places: Vec<_> = touched.iter().cloned().chain([home]).collect();
        let mut mesh = Mesh::load(consul, &places)?;
        gaps.servers.push(format!("Consul at {}", consul.http.address()));
        if mesh.is_partial() {
            gaps.lacks("The token may not read all intentions, so some are not counted.");
            mesh.complete_at_each(consul, &touched);
        } else if !mesh.entries.unread.is_empty() {
            let kinds: Vec<_> = mesh.entries.unread.iter().map(|it| it.name()).collect();
            gaps.lacks(format!(
                "Not all entries of these kinds could be read: {}.",
                kinds.join(", ")
            ));
        }
        mesh.default_policy = self.default_policy.or(mesh.default_policy);
        Ok(Live { mesh, edits })
    }

    pub(crate) fn connect(&self, block: &ProviderBlock) -> Result<Consul> {
        let is_read = self.reading != Reading::Offline;
        if is_read && self.lacks_namespace_of(block) {
            bail!("the plan does not tell its provider's namespace; name it with --namespace");
        }
        self.connect_in(block, block.get("namespace").value().cloned().unwrap_or_default())
    }

    fn lacks_namespace_of(&self, block: &ProviderBlock) -> bool {
        *block.get("namespace") == Setting::Unknown
            && block.name.is_some()
            && self.scope.namespace.is_empty()
    }

    fn connect_in(&self, block: &ProviderBlock, namespace: Value) -> Result<Consul> {
        if self.reading == Reading::Offline {
            bail!("--offline");
        }
        let address = named_address(block);
        let is_left_to_environment = *block.get("address") == Setting::Unset;
        if address.is_none() && !is_left_to_environment && !self.is_vouched_for() {
            bail!(
                "the plan does not tell which server its provider addresses; name it with --http-addr"
            );
        }
        let (mut settings, flags) = (block.known_arguments(), self.flags.to_value());
        settings.set("address", address.unwrap_or_default().into());
        settings.set("namespace", namespace);
        for (name, value) in flags.into_fields().into_iter().filter(|(_, value)| !value.is_zero()) {
            let is_about_address = ["address", "scheme"].contains(&name.as_str());
            if !is_about_address || address.is_none() {
                settings.set(&name, value);
            }
        }
        let consul = Consul::connect(&Connection::from_value(settings), signals::interrupt())?
            .within(self.scope.clone());
        if matches!(block.get("address"), Setting::Referred(_)) {
            // The configuration may put `https://` before the variable's value. Ask without a token
            // first, so that none is sent in clear to a TLS port.
            consul.http.request(Method::GET, "/v1/status/leader").send()?;
        }
        Ok(consul)
    }

    /// The namespace and partition, as far as they can be told without a server.
    pub(super) fn home(&self) -> Service {
        Service::at(&self.scope.partition, &self.scope.namespace, "*")
    }

    /// `home` gives the namespace and partition for a provider block that names no namespace.
    pub(super) fn edits<'a>(
        &self,
        resources: &[Written<'a>],
        home: &Service,
    ) -> Result<Vec<Edit<'a>>> {
        let (mut homes, mut edits) = (BTreeMap::new(), Vec::new());
        for written in resources {
            let home = homes.entry(written.provider_key()).or_insert_with(|| {
                let block = written.provider_block();
                match block.get("namespace").value().and_then(Value::as_str) {
                    Some(namespace) => Service::at(&home.id().partition, namespace, "*"),
                    None if self.lacks_namespace_of(&block) => {
                        Service::at(&home.id().partition, UNKNOWN, "*")
                    }
                    None => home.clone(),
                }
            });
            edits.push(Edit::of(*written, home)?);
        }
        Ok(edits)
    }

    pub(super) fn unread(&self) -> Mesh {
        let mut mesh =
            Mesh { default_policy: self.default_policy, is_partial: true, ..Mesh::default() };
        mesh.entries.unread.extend(Kind::ALL);
        mesh
    }
}

/// Reports as unknown each write of a type or key that the model of a mesh does not cover.
pub(super) fn report_unmodelled(resources: &[Written], gaps: &mut Review) -> Result<()> {
    for written in resources.iter().filter(|it| it.resource.is_written()) {
        let type_name = &written.resource.type_name;
        if is_modelled(type_name) {
            gaps.changes.extend(documents::unmodelled_keys(written)?);
        } else if !crate::rights::is_modelled(type_name) {
            gaps.changes.extend(written.lacking_a_model());
        }
    }
    Ok(())
}

/// The address that the provider block names, if the plan tells it. A variable may hold only a part
/// of it, such as the host, so its value is trusted only if it has a scheme or a port.
fn named_address(block: &ProviderBlock) -> Option<&str> {
    let is_complete = |address: &&str| {
        let port =
            address.rsplit_once(':').filter(|(host, _)| !host.is_empty()).map(|(_, port)| port);
        address.contains("://") || port.is_some_and(|it| it.parse::<u16>().is_ok())
    };
    match block.get("address") {
        Setting::Constant(address) => address.as_str(),
        Setting::Referred(address) => address.as_str().filter(is_complete),
        Setting::Unset | Setting::Unknown => None,
    }
}
