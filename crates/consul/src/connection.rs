//! How to reach Consul: arguments first, then Consul's usual environment variables.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use palisade_http::{Settings, Tls};
use palisade_model::{Choice, Model, duration, format};

/// The arguments of the provider block, which the command line fills from its flags.
#[derive(Clone, Default, Model)]
pub struct Connection {
    /// The agent's address: `host:port`, an `http://` or `https://` URL, or `unix:///path`. Defaults
    /// to `CONSUL_ADDRESS`, `CONSUL_HTTP_ADDR`, then `localhost:8500`.
    pub address: String,
    /// `http` or `https`. Defaults to `CONSUL_SCHEME`, `CONSUL_HTTP_SCHEME`, then `CONSUL_HTTP_SSL`.
    #[field(format = format::any_case)]
    pub scheme: Scheme,
    /// The ACL token. Defaults to `CONSUL_TOKEN`, `CONSUL_HTTP_TOKEN`, then the contents of
    /// `CONSUL_HTTP_TOKEN_FILE`.
    #[field(sensitive)]
    pub token: String,
    /// The datacenter to work in. Defaults to the agent's own.
    pub datacenter: String,
    /// The namespace of resources and data sources that name none (Consul Enterprise). Defaults to
    /// `CONSUL_NAMESPACE`, else the token's.
    pub namespace: String,
    /// `user` or `user:password` for HTTP basic authentication. Defaults to `CONSUL_HTTP_AUTH`.
    #[field(sensitive)]
    pub http_auth: String,
    /// A PEM file with the CA to trust. Defaults to `CONSUL_CA_FILE`, then `CONSUL_CACERT`.
    #[field(conflicts = &["ca_pem"])]
    pub ca_file: String,
    /// The certificate of the CA that signed Consul's, as PEM text. Use it in place of `ca_file`.
    pub ca_pem: String,
    /// A folder of PEM files with CAs to trust. Defaults to `CONSUL_CAPATH`.
    pub ca_path: String,
    /// A PEM file with the client certificate. Defaults to `CONSUL_CERT_FILE`, then
    /// `CONSUL_CLIENT_CERT`.
    #[field(conflicts = &["cert_pem"])]
    pub cert_file: String,
    /// The certificate to present to a Consul that verifies its callers, as PEM text. It needs its
    /// private key too.
    pub cert_pem: String,
    /// A PEM file with the client key. Defaults to `CONSUL_KEY_FILE`, then `CONSUL_CLIENT_KEY`.
    #[field(conflicts = &["key_pem"])]
    pub key_file: String,
    /// The private key of the client certificate, as PEM text. Use it in place of `key_file`.
    #[field(sensitive)]
    pub key_pem: String,
    /// The name to expect in the server's certificate. Defaults to `CONSUL_TLS_SERVER_NAME`.
    pub tls_server_name: String,
    /// Accepts any server certificate, as does `CONSUL_HTTP_SSL_VERIFY=false`.
    pub insecure_https: bool,
    /// A header to add to every request.
    pub header: Vec<Header>,
    /// How long to wait for one answer. Defaults to `PALISADE_REQUEST_TIMEOUT`, then `30s`.
    #[field(format = format::duration)]
    pub request_timeout: String,
    /// How long to retry after a transient failure, and how long to wait for a config entry that
    /// another one needs. Defaults to `PALISADE_RETRY_TIMEOUT`, then `30s`.
    #[field(format = format::duration)]
    pub retry_timeout: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum Scheme {
    Http,
    Https,
    Other(String),
}

#[derive(Clone, Default, Model)]
pub struct Header {
    /// The header's name, which may repeat.
    #[field(required)]
    pub name: String,
    /// The value to send in this header with every request to Consul.
    #[field(required, sensitive)]
    pub value: String,
}

impl Connection {
    pub(crate) fn http_settings(&self) -> Result<Settings> {
        let address = setting(&self.address, &["CONSUL_ADDRESS", "CONSUL_HTTP_ADDR"]);
        let address = address.as_deref().map_or("localhost:8500", str::trim);
        let scheme = setting(self.scheme.word(), &["CONSUL_SCHEME", "CONSUL_HTTP_SCHEME"]);
        let https = scheme.map(|it| it.eq_ignore_ascii_case("https")).or(flag("CONSUL_HTTP_SSL"));
        let scheme = if https == Some(true) { "https" } else { "http" };
        let mut settings = match address.split_once("://") {
            None => Settings::new(format!("{scheme}://{address}")),
            Some(("http", host)) => Settings::new(format!("{scheme}://{host}")),
            Some(("https", _)) => Settings::new(address),
            Some(("unix", path)) => {
                Settings { unix_socket: Some(path.into()), ..Settings::new("http://localhost") }
            }
            Some((other, _)) => {
                bail!("the address starts with {other}://; use http, https or unix")
            }
        };
        if settings.base_url.starts_with("https") {
            settings.tls = self.tls()?;
        } else {
            ensure!(!self.insecure_https, "`insecure_https` needs an https address or scheme");
        }
        settings.headers =
            self.header.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
        settings.basic_auth = setting(&self.http_auth, &["CONSUL_HTTP_AUTH"]).map(|text| {
            let (user, password) = text.split_once(':').unwrap_or((&text, ""));
            (user.to_owned(), password.to_owned())
        });
        settings.timeout =
            duration_setting(&self.request_timeout, "PALISADE_REQUEST_TIMEOUT", settings.timeout)?;
        settings.retry_for =
            duration_setting(&self.retry_timeout, "PALISADE_RETRY_TIMEOUT", settings.retry_for)?;
        Ok(settings)
    }

    pub(crate) fn resolve_token(&self) -> Result<String> {
        let token = setting(&self.token, &["CONSUL_TOKEN", "CONSUL_HTTP_TOKEN"]);
        let token = match (token, setting("", &["CONSUL_HTTP_TOKEN_FILE"])) {
            (None, Some(path)) => fs::read_to_string(&path)
                .with_context(|| format!("cannot read CONSUL_HTTP_TOKEN_FILE, {path}"))?,
            (token, _) => token.unwrap_or_default(),
        };
        Ok(token.trim_start_matches('\u{feff}').trim().to_owned())
    }

    /// The default namespace or partition: from the environment variable, else from a `header`
    /// block. That is Consul's own order, since the variable is sent as a query parameter.
    pub(crate) fn tenancy_setting(&self, variable: &str, header: &str) -> String {
        let given = self.header.iter().find(|it| it.name.eq_ignore_ascii_case(header));
        setting("", &[variable]).or_else(|| Some(given?.value.clone())).unwrap_or_default()
    }

    fn tls(&self) -> Result<Tls> {
        let certificate =
            pem(&self.cert_pem, &self.cert_file, &["CONSUL_CERT_FILE", "CONSUL_CLIENT_CERT"])?;
        let key = pem(&self.key_pem, &self.key_file, &["CONSUL_KEY_FILE", "CONSUL_CLIENT_KEY"])?;
        ensure!(
            certificate.is_some() == key.is_some(),
            "give both a client certificate and its key"
        );
        Ok(Tls {
            ca: pem(&self.ca_pem, &self.ca_file, &["CONSUL_CA_FILE", "CONSUL_CACERT"])?,
            ca_directory: setting(&self.ca_path, &["CONSUL_CAPATH"]).map(PathBuf::from),
            keep_system_roots: false,
            identity: certificate.zip(key),
            server_name: setting(&self.tls_server_name, &["CONSUL_TLS_SERVER_NAME"]),
            insecure: self.insecure_https || flag("CONSUL_HTTP_SSL_VERIFY") == Some(false),
        })
    }
}

/// The first of an argument and some environment variables that is not empty.
pub(crate) fn setting(argument: &str, variables: &[&str]) -> Option<String> {
    let from_environment = variables.iter().filter_map(|name| env::var(name).ok());
    [argument.to_owned()].into_iter().chain(from_environment).find(|value| !value.is_empty())
}

fn flag(variable: &str) -> Option<bool> {
    match env::var(variable).ok()?.to_lowercase().as_str() {
        "1" | "t" | "true" => Some(true),
        "0" | "f" | "false" => Some(false),
        _ => None,
    }
}

fn duration_setting(argument: &str, variable: &str, default: Duration) -> Result<Duration> {
    let Some(text) = setting(argument, &[variable]) else { return Ok(default) };
    duration::parse_std(&text)
        .with_context(|| format!("{text:?} is not a duration such as \"30s\""))
}

fn pem(text: &str, file: &str, variables: &[&str]) -> Result<Option<Vec<u8>>> {
    let read = |path| fs::read_to_string(&path).with_context(|| format!("cannot read {path}"));
    let text = match text {
        "" => setting(file, variables).map(read).transpose()?,
        text => Some(text.to_owned()),
    };
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').into()))
}
