//! `hcp_hvn`.

use std::time::Duration;

use anyhow::{Context as _, Result};
use palisade_model::{Codec, Model, Schema, format};
use palisade_plugin::{Context, DataSource, Resource, already_exists};

use crate::client::{Collection, Hcp};
use crate::formats;
use crate::location::Location;
use crate::phase::Phase;
use crate::timeouts::{Action, Timeouts, time_limit};

const NETWORKS: Collection =
    Collection { service: "/network/2020-09-07", name: "networks", member: "network" };
const USUAL_WAIT: Duration = Duration::from_mins(10);
const LOWER_CASE: Codec =
    Codec { encode: |json| json.as_str().map(str::to_lowercase).into(), decode: |json| json };

/// A HashiCorp Virtual Network, in which a cluster runs. Tested against a simulator only.
#[derive(Clone, Default, Model)]
#[access(inert)]
pub struct Hvn {
    /// The network's `self_link` again, under the name that Terraform expects.
    #[field(computed, local)]
    id: String,
    /// The network's name, unique in its project: 3 to 36 letters, digits or hyphens.
    #[field(required, replace, identity, format = formats::slug, api = "id")]
    hvn_id: String,
    /// The cloud that holds the network and its clusters: `aws` or `azure`.
    #[field(required, replace, format = format::any_case, one_of = &["aws", "azure"])]
    #[field(api = "location.region.provider", codec = LOWER_CASE)]
    pub cloud_provider: String,
    /// The cloud provider's name for the region, such as `us-west-2`.
    #[field(required, replace, format = format::any_case)]
    #[field(api = "location.region.region", codec = LOWER_CASE)]
    pub region: String,
    /// The network's private IPv4 range, such as `172.25.16.0/20`. HCP chooses one by default.
    #[field(optional, computed, replace, format = formats::private_cidr)]
    cidr_block: String,
    #[field(flatten)]
    location: Location,
    /// The AWS account that holds the network; empty on Azure.
    #[field(computed, api = "provider_network_data.aws_network_data.account_id")]
    provider_account_id: String,
    /// When HCP created the network, as an RFC 3339 time.
    #[field(computed)]
    created_at: String,
    /// HCP's word for where the network is in its life, such as `CREATING`, `STABLE` or `FAILED`.
    #[field(computed)]
    state: String,
    /// The link by which other HCP resources refer to the network.
    #[field(computed, local)]
    self_link: String,
    /// How long to wait. Each step has 10 minutes by default.
    #[field(local)]
    timeouts: Option<Timeouts>,
}

impl Hvn {
    pub fn named(hcp: &Hcp, location: &Location, name: &str) -> Result<Self> {
        Self { hvn_id: name.into(), location: location.clone(), ..Self::default() }.get(hcp)
    }

    fn get(&self, hcp: &Hcp) -> Result<Self> {
        self.find(hcp)?.with_context(|| format!("the project has no HVN {:?}", self.hvn_id))
    }

    fn find(&self, hcp: &Hcp) -> Result<Option<Self>> {
        let location = hcp.locate(&self.location)?;
        let Some(answer) = hcp.find(NETWORKS, &location, &self.hvn_id)? else {
            return Ok(None);
        };
        Ok(Some(self.updated_from(&answer)?.located_at(location)))
    }

    fn located_at(self, location: Location) -> Self {
        let link = location.link("hashicorp.network.hvn", &self.hvn_id);
        Self { id: link.clone(), self_link: link, location, ..self }
    }
}

impl Resource for Hvn {
    type Client = Hcp;
    const NAME: &str = "hcp_hvn";
    const IMPORT_ID: &str = "`<hvn_id>` or `<project_id>:<hvn_id>`";

    fn create(self, cx: &mut Context<Hcp>) -> Result<Self> {
        let (hcp, at) = (cx.client, cx.client.locate(&self.location)?);
        let hvn = self.located_at(at.clone());
        if hvn.find(hcp)?.is_some() {
            return Err(already_exists("The HVN", "hcp_hvn", &hvn.import_id()));
        }
        let mut network = hvn.to_api();
        network["location"]["organization_id"] = at.organization_id.as_str().into();
        network["location"]["project_id"] = at.project_id.as_str().into();
        let limit = time_limit(hvn.timeouts.as_ref(), Action::Create, USUAL_WAIT);
        Hcp::create(cx, &hvn, NETWORKS, &at, &network, limit)?;
        hvn.get(hcp)
    }

    fn resume(self, found: Self, cx: &mut Context<Hcp>) -> Result<Self> {
        if Phase::of(&found.state) == Phase::Failed {
            found.delete(cx)?;
            return self.create(cx);
        }
        let limit = time_limit(self.timeouts.as_ref(), Action::Create, USUAL_WAIT);
        cx.client.await_built(NETWORKS, &found.location, &found.hvn_id, limit)?;
        self.get(cx.client)
    }

    fn read(self, cx: &mut Context<Hcp>) -> Result<Option<Self>> {
        self.find(cx.client)
    }

    fn delete(self, cx: &mut Context<Hcp>) -> Result<()> {
        let limit = time_limit(self.timeouts.as_ref(), Action::Delete, USUAL_WAIT);
        cx.client.delete(NETWORKS, &self.location, &self.hvn_id, limit)
    }

    fn import(id: &str, _: &mut Context<Hcp>) -> Result<Self> {
        let (location, hvn_id) = Location::parse_id(id);
        Ok(Self { hvn_id, location, ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.location.import_id(&self.hvn_id)
    }
}

impl DataSource for Hvn {
    type Client = Hcp;
    const NAME: &str = "hcp_hvn";

    fn table() -> Schema {
        Self::schema().clone().into_lookup(&["hvn_id", "project_id", "timeouts"])
    }

    fn look_up(self, cx: &mut Context<Hcp>) -> Result<Self> {
        self.get(cx.client)
    }
}
