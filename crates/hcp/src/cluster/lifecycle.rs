//! Creating, changing and deleting a cluster.

use std::time::Duration;

use anyhow::Result;
use palisade_http::Method;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Resource, already_exists};
use serde_json::json;

use super::{CLUSTERS, Cluster, LINK_TYPE};
use crate::client::{Collection, Hcp, OPERATION};
use crate::hvn::Hvn;
use crate::location::Location;
use crate::phase::Phase;
use crate::timeouts::{Action, time_limit};
use crate::{root_token, versions};

const VERSIONS: Collection = Collection { name: "versions", ..CLUSTERS };
const USUAL_WAIT: Duration = Duration::from_mins(35);

impl Resource for Cluster {
    type Client = Hcp;
    const NAME: &str = "hcp_consul_cluster";
    const IMPORT_ID: &str = "`<cluster_id>` or `<project_id>:<cluster_id>`";

    fn create(self, cx: &mut Context<Hcp>) -> Result<Self> {
        let (hcp, at) = (cx.client, cx.client.locate(&self.location)?);
        let mut cluster = self.located_at(at.clone());
        if cluster.find(hcp)?.is_some() {
            return Err(already_exists("The cluster", "hcp_consul_cluster", &cluster.import_id()));
        }
        if cluster.datacenter.is_empty() {
            cluster.datacenter = cluster.cluster_id.to_lowercase();
        }
        let limit = time_limit(cluster.timeouts.as_ref(), Action::Create, USUAL_WAIT);
        Hcp::create(cx, &cluster, CLUSTERS, &at, &cluster.create_body(hcp)?, limit)?;
        cluster.with_root_token(cx)?.get(hcp)
    }

    fn resume(self, found: Self, cx: &mut Context<Hcp>) -> Result<Self> {
        if Phase::of(&found.state) == Phase::Failed {
            found.delete(cx)?;
            return self.create(cx);
        }
        let limit = time_limit(self.timeouts.as_ref(), Action::Create, USUAL_WAIT);
        cx.client.await_built(CLUSTERS, &found.location, &found.cluster_id, limit)?;
        let built = found.get(cx.client)?;
        self.with_root_token(cx)?.update(built, cx)
    }

    fn read(self, cx: &mut Context<Hcp>) -> Result<Option<Self>> {
        self.find(cx.client)
    }

    fn update(self, prior: Self, cx: &mut Context<Hcp>) -> Result<Self> {
        let (hcp, at) = (cx.client, &self.location);
        let request =
            |method| anyhow::Ok(hcp.request(method, CLUSTERS, at)?.segment(&self.cluster_id));
        let mut changes = self.changed_settings(&prior);
        if !versions::meets(&prior.consul_version, &self.min_consul_version) {
            let offers = request(Method::GET)?.segment("upgrade-versions");
            changes["consul_version"] = versions::choose(&offers, &self.min_consul_version)?.into();
        }
        if changes != json!({}) {
            changes["id"] = self.cluster_id.as_str().into();
            changes["location"] = at.to_json();
            let answer = request(Method::PATCH)?.json(&changes).proven_by(OPERATION).fetch()?;
            hcp.wait(at, &answer, time_limit(self.timeouts.as_ref(), Action::Update, USUAL_WAIT))?;
        }
        self.get(hcp)
    }

    fn delete(self, cx: &mut Context<Hcp>) -> Result<()> {
        let limit = time_limit(self.timeouts.as_ref(), Action::Delete, USUAL_WAIT);
        cx.client.delete(CLUSTERS, &self.location, &self.cluster_id, limit)
    }

    fn import(id: &str, _: &mut Context<Hcp>) -> Result<Self> {
        let (location, cluster_id) = Location::parse_id(id);
        Ok(Self { cluster_id, location, ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.location.import_id(&self.cluster_id)
    }
}

impl Cluster {
    /// The part of an update's body that needs nothing from HCP.
    fn changed_settings(&self, prior: &Self) -> Json {
        let mut changes = json!({});
        if !self.size.eq_ignore_ascii_case(&prior.size) {
            changes["config"]["capacity_config"]["size"] = self.size.to_uppercase().into();
        }
        if self.ip_allowlist != prior.ip_allowlist {
            let ranges = self.ip_allowlist.iter().map(Model::to_api).collect();
            changes["config"]["network_config"]["ip_allowlist"] = ranges;
        }
        changes
    }

    fn with_root_token(mut self, cx: &mut Context<Hcp>) -> Result<Self> {
        (self.consul_root_token_accessor_id, self.consul_root_token_secret_id) =
            root_token::issue(cx.client, &self.location, &self.cluster_id)?;
        cx.checkpoint(&self);
        Ok(self)
    }

    /// The body that asks for this cluster.
    fn create_body(&self, hcp: &Hcp) -> Result<Json> {
        let hvn = Hvn::named(hcp, &self.location, &self.hvn_id)?;
        let mut location = self.location.to_json();
        location["region"] = json!({"provider": hvn.cloud_provider, "region": hvn.region});
        let offers =
            hcp.request(Method::GET, VERSIONS, &self.location)?.query("platform_type", "HCP");
        let mut body = self.to_api();
        body["consul_version"] = versions::choose(&offers, &self.min_consul_version)?.into();
        body["config"]["network_config"]["network"] =
            json!({"type": "hvn", "id": self.hvn_id, "location": location});
        body["location"] = location;
        if !self.primary_link.is_empty() {
            let (project, id) = Location::parse_id(&self.primary_link);
            body["config"]["consul_config"]["primary"] =
                json!({"type": LINK_TYPE, "id": id, "location": hcp.locate(&project)?.to_json()});
        }
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::AllowedRange;

    #[test]
    fn an_update_sends_only_what_differs_in_meaning() {
        let sized = |size: &str| Cluster { size: size.into(), ..Cluster::default() };
        assert_eq!(sized("small").changed_settings(&sized("SMALL")), json!({}));

        let prior = Cluster { ip_allowlist: vec![AllowedRange::default()], ..sized("SMALL") };
        let config =
            json!({"capacity_config": {"size": "LARGE"}, "network_config": {"ip_allowlist": []}});
        assert_eq!(sized("large").changed_settings(&prior), json!({"config": config}));
    }
}
