//! Reading a cluster and its clients' configuration.

use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_http::Method;
use palisade_model::{Json, Model, Schema};
use palisade_plugin::{Context, DataSource};

use super::{CLUSTERS, Cluster, LINK_TYPE};
use crate::client::{Hcp, text};
use crate::location::Location;
use crate::phase::Phase;
use crate::versions;

impl Cluster {
    pub(super) fn get(&self, hcp: &Hcp) -> Result<Self> {
        self.find(hcp)?.with_context(|| format!("the project has no cluster {:?}", self.cluster_id))
    }

    pub(super) fn find(&self, hcp: &Hcp) -> Result<Option<Self>> {
        let location = hcp.locate(&self.location)?;
        let Some(answer) = hcp.find(CLUSTERS, &location, &self.cluster_id)? else {
            return Ok(None);
        };
        let mut cluster = self.updated_from(&answer)?.located_at(location);
        // HCP leaves out a flag that is false.
        cluster.public_endpoint = answer["config"]["network_config"]["private"] != true;
        let url = |at| text(&answer, at).map(|name| format!("https://{name}")).unwrap_or_default();
        cluster.consul_private_endpoint_url = url("/dns_names/private");
        if cluster.public_endpoint {
            cluster.consul_public_endpoint_url = url("/dns_names/public");
        }
        let primary = &answer["config"]["consul_config"]["primary"];
        if let (Ok(id), Ok(project)) = (text(primary, "/id"), text(primary, "/location/project_id"))
        {
            let location = Location { project_id: project.into(), ..Location::default() };
            cluster.primary_link = location.link(LINK_TYPE, id);
        }
        if !versions::meets(&cluster.consul_version, &cluster.min_consul_version) {
            cluster.min_consul_version.clone_from(&cluster.consul_version);
        }
        // A cluster that never came up has no client configuration, and it must still be possible
        // to destroy it.
        if Phase::of(&cluster.state) == Phase::Built {
            cluster.read_client_config(hcp).context("cannot read the clients' configuration")?;
        }
        Ok(Some(cluster))
    }

    pub(super) fn located_at(self, location: Location) -> Self {
        let link = location.link(LINK_TYPE, &self.cluster_id);
        Self {
            id: link.clone(),
            self_link: link,
            location,
            consul_snapshot_interval: "24h".into(),
            consul_snapshot_retention: "30d".into(),
            ..self
        }
    }

    fn read_client_config(&mut self, hcp: &Hcp) -> Result<()> {
        let request = hcp.request(Method::GET, CLUSTERS, &self.location)?;
        let files: Json = request.segment(&self.cluster_id).segment("client-config").fetch()?;
        self.consul_ca_file = text(&files, "/ca_file")?.into();
        self.consul_config_file = text(&files, "/consul_config_file")?.into();
        // The decoders' own errors are dropped, since they may quote the key.
        let bytes = BASE64_STANDARD.decode(&self.consul_config_file).ok();
        let config = bytes.and_then(|it| serde_json::from_slice(&it).ok());
        let config = config.context("it is not base64 of JSON")?;
        self.consul_gossip_encryption_key = text(&config, "/encrypt")?.into();
        Ok(())
    }
}

impl DataSource for Cluster {
    type Client = Hcp;
    const NAME: &str = "hcp_consul_cluster";

    fn table() -> Schema {
        let lookup = Self::schema().clone().into_lookup(&["cluster_id", "project_id", "timeouts"]);
        lookup.without(&[
            "min_consul_version",
            "consul_root_token_accessor_id",
            "consul_root_token_secret_id",
        ])
    }

    fn look_up(self, cx: &mut Context<Hcp>) -> Result<Self> {
        self.get(cx.client)
    }
}
