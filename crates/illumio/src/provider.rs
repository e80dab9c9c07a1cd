//! The `provider` block.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use palisade_http::{Settings, Tls, signals};
use palisade_model::Model;
use palisade_plugin::{Catalog, Interrupt, Provider};
use url::Url;

use crate::client::ClientOptions;
use crate::provisioning::ProvisioningMode;
use crate::resource::Provisioning;
use crate::session::IneffectiveRules;
use crate::{Client, Session, estate, lookups, resource};

/// Manages policy and workloads on an Illumio Core PCE.
#[derive(Clone, Default, Model)]
pub struct Illumio {
    /// The PCE's URL, such as `https://pce.example.com:8443`. Or set `ILLUMIO_PCE_HOST`.
    pub pce_host: String,
    /// The number of the organization, as in `/orgs/1`. Or set `ILLUMIO_PCE_ORG_ID`. Defaults to 1.
    #[field(range = 1..=i64::MAX)]
    pub org_id: Option<i64>,
    /// The user name of the API key. Or set `ILLUMIO_API_KEY_USERNAME`.
    pub api_username: String,
    /// The secret of the API key. Or set `ILLUMIO_API_KEY_SECRET`.
    #[field(sensitive)]
    pub api_secret: String,
    /// Who provisions drafts: `palisade provision` from `hrefs.csv` (`file`, the default), or an
    /// `illumio-core_provisioning` resource (`resource`). Or set `ILLUMIO_PROVISIONING`.
    #[field(one_of = &["file", "resource"])]
    pub provisioning: String,
    /// What a new or changed rule gets when its rule set's scopes make it void. Defaults to `error`.
    pub ineffective_rules: IneffectiveRules,
    /// A PEM file of authorities to trust besides the system's. Or set `ILLUMIO_CA_FILE`.
    pub ca_file: String,
    /// `yes` turns off the check of the PCE's certificate. Or set `ILLUMIO_ALLOW_INSECURE_TLS`.
    pub insecure: String,
    /// A proxy to connect through. Or set `ILLUMIO_PROXY_URL`.
    pub proxy_url: String,
    /// `user:password` for the proxy. Or set `ILLUMIO_PROXY_CREDENTIALS`.
    #[field(sensitive)]
    pub proxy_creds: String,
    /// Seconds to wait for an answer. Defaults to 30.
    #[field(range = 1..=86_400)]
    pub request_timeout: Option<i64>,
    /// Seconds to wait when the PCE says that there are too many requests. It doubles with each
    /// retry, up to eight times as long. Defaults to 10.
    #[field(range = 0..=86_400)]
    pub backoff_time: Option<i64>,
    /// How many times a request is retried when the PCE says that there are too many. Defaults to
    /// 3.
    #[field(range = 0..=i64::MAX)]
    pub max_retries: Option<i64>,
}

impl Provider for Illumio {
    type Client = Session;

    fn register(catalog: &mut Catalog<Session>) {
        resource::register(catalog);
        lookups::register(catalog);
        catalog.resource::<Provisioning>().ephemeral::<estate::PairingKey>();
    }

    fn connect(self, interrupt: Interrupt) -> Result<Session> {
        let pce = self.client(interrupt)?;
        let mode = match setting(&self.provisioning, "ILLUMIO_PROVISIONING").as_deref() {
            None | Some("file") => ProvisioningMode::File,
            Some("resource") => ProvisioningMode::Resource,
            Some(other) => {
                bail!("ILLUMIO_PROVISIONING must be \"file\" or \"resource\", not {other:?}")
            }
        };
        Ok(Session::new(pce, mode, self.ineffective_rules))
    }
}

impl Client {
    /// Configured by the `ILLUMIO_*` variables alone.
    pub fn from_environment() -> Result<Self> {
        Illumio::default().client(signals::interrupt())
    }
}

impl Session {
    /// Configured by the `ILLUMIO_*` variables alone.
    pub fn from_environment() -> Result<Self> {
        Illumio::default().connect(signals::interrupt())
    }
}

impl Illumio {
    /// The connection alone, for what only reads.
    pub fn client(&self, interrupt: Interrupt) -> Result<Client> {
        let host = required(&self.pce_host, "pce_host", "ILLUMIO_PCE_HOST")?;
        let user = required(&self.api_username, "api_username", "ILLUMIO_API_KEY_USERNAME")?;
        let secret = required(&self.api_secret, "api_secret", "ILLUMIO_API_KEY_SECRET")?;
        let settings = Settings {
            basic_auth: Some((user, secret)),
            proxy_url: self.proxy()?,
            tls: self.tls()?,
            timeout: seconds(self.request_timeout.unwrap_or(30)),
            ..Settings::new(base_url(&host)?)
        };
        let options = ClientOptions {
            org_id: self.org_id.map_or_else(org_id_from_environment, Ok)?,
            backoff: seconds(self.backoff_time.unwrap_or(10)),
            max_retries: self.max_retries.unwrap_or(3).try_into().unwrap_or(u32::MAX),
        };
        Client::new(settings, options, interrupt)
    }

    fn tls(&self) -> Result<Tls> {
        let read = |path: String| {
            std::fs::read(&path).with_context(|| format!("cannot read the `ca_file` {path}"))
        };
        Ok(Tls {
            ca: setting(&self.ca_file, "ILLUMIO_CA_FILE").map(read).transpose()?,
            keep_system_roots: true,
            insecure: setting(&self.insecure, "ILLUMIO_ALLOW_INSECURE_TLS").as_deref()
                == Some("yes"),
            ..Tls::default()
        })
    }

    fn proxy(&self) -> Result<Option<String>> {
        let Some(url) = setting(&self.proxy_url, "ILLUMIO_PROXY_URL") else { return Ok(None) };
        let mut url = Url::parse(&url)
            .ok()
            .filter(Url::has_host)
            .context("`proxy_url` must be a URL such as http://proxy.example.com:3128")?;
        if let Some(credentials) = setting(&self.proxy_creds, "ILLUMIO_PROXY_CREDENTIALS") {
            // The URL type escapes everything but the escape character.
            let credentials = credentials.replace('%', "%25");
            let (user, password) = credentials
                .split_once(':')
                .context("`proxy_creds` must have the form user:password")?;
            ensure!(
                url.set_username(user).and(url.set_password(Some(password))).is_ok(),
                "`proxy_url` cannot take credentials"
            );
        }
        Ok(Some(url.into()))
    }
}

/// The argument, or else the environment variable.
fn setting(argument: &str, variable: &str) -> Option<String> {
    let given = |text: &str| Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned);
    given(argument).or_else(|| given(&std::env::var(variable).ok()?))
}

fn required(argument: &str, name: &str, variable: &str) -> Result<String> {
    setting(argument, variable)
        .with_context(|| format!("set {variable}, or `{name}` in the provider block"))
}

fn org_id_from_environment() -> Result<i64> {
    let Some(text) = setting("", "ILLUMIO_PCE_ORG_ID") else { return Ok(1) };
    text.parse()
        .ok()
        .filter(|id| *id > 0)
        .with_context(|| format!("ILLUMIO_PCE_ORG_ID must be a number from 1 up, not {text:?}"))
}

/// One spelling for each PCE, since revisions are tied to it.
fn base_url(host: &str) -> Result<String> {
    let url = Url::parse(host).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.context("the PCE's address must be a URL such as https://pce.example.com:8443")?;
    Ok(url.origin().ascii_serialization()
        + url.path().trim_end_matches('/').trim_end_matches("/api/v2"))
}

fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_the_same_pce() {
        for host in [
            "https://pce.example.com",
            "https://PCE.example.com:443/",
            "https://pce.example.com/api/v2/",
            "https://pce.example.com/#/login",
        ] {
            assert_eq!(base_url(host).unwrap(), "https://pce.example.com");
        }
        assert!(base_url("pce.example.com:8443").is_err());
    }
}
