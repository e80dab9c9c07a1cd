//! What a client agent needs in order to join the cluster.

mod cluster;
mod decode;
mod documents;

use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Catalog, Context, DataSource, Ephemeral};

use crate::Consul;
use cluster::Cluster;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog.data_source::<ClientConfig>().ephemeral::<ClientConfig>().function::<decode::Decode>();
}

/// The gossip key, the datacenter and the join addresses of the cluster that the provider talks to,
/// and ready configurations for its clients.
///
/// The token needs `keyring = "read"`, and read access to the agent and to the servers' nodes. The
/// data source stores the key in the state; the ephemeral resource does not.
#[derive(Default, Model)]
struct ClientConfig {
    /// The CA of the servers' certificates, as PEM text. Consul does not hand it out. With it, the
    /// generated configurations turn TLS on.
    #[field(format = certificate)]
    ca_pem: Option<String>,
    /// Where `agent_config` expects `ca_pem` on the client. Defaults to `ca.pem`.
    ca_file: Option<String>,
    /// Whether clients get their certificates from the servers, given `ca_pem`. Defaults to `true`.
    auto_encrypt: Option<bool>,
    /// The name of `kubernetes_secret`, which `helm_values` refers to. Defaults to `consul-client`.
    secret_name: Option<String>,
    /// The primary gossip key. While agents disagree during a rotation, the one that most use.
    #[field(computed, sensitive)]
    gossip_encryption_key: String,
    /// The datacenter that an agent with this configuration belongs to.
    #[field(computed)]
    datacenter: String,
    /// The datacenter that holds the ACLs and the mesh's CA.
    #[field(computed)]
    primary_datacenter: String,
    /// The servers' gossip addresses, each as `host:port`.
    #[field(computed)]
    retry_join: Vec<String>,
    /// A client agent's configuration, as JSON. It holds no ACL token and no `data_dir`.
    #[field(computed, sensitive)]
    agent_config: String,
    /// Values for the `hashicorp/consul` Helm chart that run clients only, as JSON, which Helm reads
    /// as YAML. ACL tokens are yours to add.
    #[field(computed)]
    helm_values: String,
    /// The manifest of the secret that `helm_values` needs, as JSON.
    #[field(computed, sensitive)]
    kubernetes_secret: String,
}

impl ClientConfig {
    fn filled(self, consul: &Consul) -> Result<Self> {
        let cluster = Cluster::read(consul)?;
        Ok(Self {
            agent_config: format!("{:#}\n", documents::agent(&self, &cluster)),
            helm_values: format!("{:#}\n", documents::helm_values(&self, &cluster)),
            kubernetes_secret: format!("{:#}\n", documents::secret(&self, &cluster)),
            gossip_encryption_key: cluster.gossip_key,
            datacenter: cluster.datacenter,
            primary_datacenter: cluster.primary_datacenter,
            retry_join: cluster.servers.iter().map(ToString::to_string).collect(),
            ..self
        })
    }
}

impl DataSource for ClientConfig {
    type Client = Consul;
    const NAME: &str = "consul_client_config";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.filled(cx.client)
    }
}

impl Ephemeral for ClientConfig {
    type Client = Consul;
    const NAME: &str = "consul_client_config";

    fn open(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.filled(cx.client)
    }
}

fn certificate(text: &str) -> Result<String, String> {
    if text.contains("PRIVATE KEY-----") {
        Err("holds a private key; give only the CA's certificate".into())
    } else if text.contains("-----BEGIN CERTIFICATE-----") {
        Ok(text.to_owned())
    } else {
        Err("must be a PEM certificate; read a path with file(), or decode with base64decode()"
            .into())
    }
}
