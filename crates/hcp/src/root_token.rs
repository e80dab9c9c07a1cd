//! `hcp_consul_cluster_root_token`.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_http::{Method, Proof};
use palisade_model::Model;
use palisade_plugin::{Context, Resource};
use serde_json::json;

use crate::client::{Hcp, text};
use crate::cluster::CLUSTERS;
use crate::location::Location;
use crate::timeouts::Timeouts;

/// A new root token for a cluster. It voids the one before it, and destroying it voids this one.
///
/// **HCP Consul Dedicated closed in November 2025, and this type is tested against a simulator
/// only.**
#[derive(Default, Model)]
#[access(unknown, inert(timeouts))]
pub struct RootToken {
    /// The token's `accessor_id` again, under the name that Terraform expects.
    #[field(computed, identity)]
    id: String,
    /// The cluster's name or its `self_link`.
    #[field(required, replace)]
    cluster_id: String,
    #[field(flatten)]
    location: Location,
    /// The id by which Consul lists the token. It gives no access.
    #[field(computed)]
    accessor_id: String,
    /// The secret to send to Consul. It has every right on the cluster.
    #[field(computed, sensitive)]
    secret_id: String,
    /// The manifest of a Kubernetes secret that holds the token, as YAML.
    #[field(computed, sensitive)]
    kubernetes_secret: String,
    /// Has no effect, since HCP issues a token at once.
    timeouts: Option<Timeouts>,
}

impl RootToken {
    fn cluster(&self, hcp: &Hcp) -> Result<(Location, String)> {
        let (linked, name) = Location::parse_id(&self.cluster_id);
        let known = if self.location.project_id.is_empty() { &linked } else { &self.location };
        Ok((hcp.locate(known)?, name))
    }
}

impl Resource for RootToken {
    type Client = Hcp;
    const NAME: &str = "hcp_consul_cluster_root_token";
    const IMPORT_ID: &str = "";

    fn create(self, cx: &mut Context<Hcp>) -> Result<Self> {
        let (location, cluster) = self.cluster(cx.client)?;
        let (accessor_id, secret_id) = issue(cx.client, &location, &cluster)?;
        let kubernetes_secret = format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {}-bootstrap-token\n\
             type: Opaque\ndata:\n  token: {}",
            cluster.to_lowercase(),
            BASE64_STANDARD.encode(&secret_id)
        );
        Ok(Self {
            id: accessor_id.clone(),
            accessor_id,
            secret_id,
            kubernetes_secret,
            location,
            ..self
        })
    }

    fn read(self, cx: &mut Context<Hcp>) -> Result<Option<Self>> {
        let (location, cluster) = self.cluster(cx.client)?;
        let found = cx.client.find(CLUSTERS, &location, &cluster)?;
        Ok(found.map(|_| Self { location, ..self }))
    }

    /// HCP has no call that revokes a root token, but issuing another one voids it.
    fn delete(self, cx: &mut Context<Hcp>) -> Result<()> {
        let (location, cluster) = self.cluster(cx.client)?;
        if cx.client.find(CLUSTERS, &location, &cluster)?.is_some() {
            issue(cx.client, &location, &cluster)?;
        }
        Ok(())
    }

    fn import(_: &str, _: &mut Context<Hcp>) -> Result<Self> {
        bail!("HCP shows a root token only once, so it cannot be imported; create a new one")
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }
}

/// The accessor and the secret of a new root token.
pub fn issue(hcp: &Hcp, at: &Location, cluster: &str) -> Result<(String, String)> {
    let request =
        hcp.request(Method::POST, CLUSTERS, at)?.segment(cluster).segment("master-acl-tokens");
    let answer = request
        .json(&json!({"id": cluster, "location": at.to_json()}))
        .safe_to_repeat()
        .proven_by(Proof::Member("acl_token"))
        .fetch()?;
    Ok((
        text(&answer, "/acl_token/accessor_id")?.into(),
        text(&answer, "/acl_token/secret_id")?.into(),
    ))
}
