//! The provider block, and the list of its types.

use std::env;

use anyhow::{Result, bail};
use palisade_http::{Client, Settings};
use palisade_model::Model;
use palisade_plugin::{Catalog, Interrupt, Provider};

use crate::client::{self, Hcp};
use crate::cluster::Cluster;
use crate::hvn::Hvn;
use crate::login::Login;
use crate::root_token::RootToken;

/// Manages HCP Consul Dedicated clusters, in place of hashicorp/hcp.
///
/// **HCP Consul Dedicated closed in November 2025, and this provider is tested against a simulator
/// only.** For the gossip key of any running cluster, use the Consul provider's
/// `consul_client_config`; to read a saved `consul_config_file`, use its `decode_client_config`.
///
/// It has three of hashicorp/hcp's resource types and hides all others, so it is installed only by
/// `palisade install --provider hcp`. `HCP_API_ADDRESS` and `HCP_AUTH_URL` name other servers.
#[derive(Model)]
pub struct HcpProvider {
    /// The service principal's id. Defaults to `HCP_CLIENT_ID`.
    client_id: String,
    /// The service principal's secret. Defaults to `HCP_CLIENT_SECRET`.
    #[field(sensitive)]
    client_secret: String,
    /// The default project. Defaults to `HCP_PROJECT_ID`, then the organization's only project.
    project_id: String,
    /// `us` or `eu`. Defaults to `HCP_GEOGRAPHY`, then `us`.
    #[field(one_of = &["us", "eu"])]
    geography: String,
    /// Has no effect: the status page is never asked.
    skip_status_check: bool,
}

impl Provider for HcpProvider {
    type Client = Hcp;

    fn register(catalog: &mut Catalog<Hcp>) {
        catalog.resource::<Hvn>().resource::<Cluster>().resource::<RootToken>();
        catalog.data_source::<Hvn>().data_source::<Cluster>();
    }

    fn connect(self, interrupt: Interrupt) -> Result<Hcp> {
        let (Some(id), Some(secret)) = (
            setting(&self.client_id, "HCP_CLIENT_ID"),
            setting(&self.client_secret, "HCP_CLIENT_SECRET"),
        ) else {
            bail!("set `client_id` and `client_secret`, or HCP_CLIENT_ID and HCP_CLIENT_SECRET");
        };
        let domain = match setting(&self.geography, "HCP_GEOGRAPHY").as_deref() {
            None | Some("us") => "hashicorp.com",
            Some("eu") => "eu.hashicorp.com",
            Some(other) => bail!("HCP_GEOGRAPHY is {other:?}; use us or eu"),
        };
        let connect = |variable, default: String, tls_variable| -> Result<Client> {
            let address = setting("", variable).unwrap_or(default);
            let mut settings =
                Settings::new(format!("https://{}", address.trim_start_matches("https://")));
            settings.dialect = client::DIALECT;
            settings.tls.insecure = match setting("", tls_variable).as_deref() {
                None => false,
                Some("insecure") => true,
                Some(other) => bail!("{tls_variable} is {other:?}; the only choice is insecure"),
            };
            Ok(Client::new(settings, interrupt.clone())?)
        };
        let auth = connect("HCP_AUTH_URL", format!("auth.idp.{domain}"), "HCP_AUTH_TLS")?;
        let api = connect("HCP_API_ADDRESS", format!("api.cloud.{domain}"), "HCP_API_TLS")?;
        Ok(Hcp::new(api, Login::new(auth, id, secret), setting(&self.project_id, "HCP_PROJECT_ID")))
    }
}

fn setting(argument: &str, variable: &str) -> Option<String> {
    [Some(argument.to_owned()), env::var(variable).ok()]
        .into_iter()
        .flatten()
        .find(|it| !it.is_empty())
}
