//! Where a client connects, and how.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::{Dialect, Error, RateLimit, Result, Tls, proxy};

#[derive(Clone)]
pub struct Settings {
    /// Scheme, host and any path prefix.
    pub base_url: String,
    pub unix_socket: Option<PathBuf>,
    /// Sent with every request. Names may repeat.
    pub headers: Vec<(String, String)>,
    pub basic_auth: Option<(String, String)>,
    /// In place of the proxy that the environment names; it may hold credentials.
    pub proxy_url: Option<String>,
    pub tls: Tls,
    /// For one attempt.
    pub timeout: Duration,
    /// No further attempt starts after this long.
    pub retry_for: Duration,
    /// Attempts wait their turn so as to stay within it.
    pub rate_limit: Option<RateLimit>,
    pub dialect: Dialect,
}

impl Settings {
    pub fn new(base_url: impl Into<String>) -> Self {
        Self {
            base_url: base_url.into(),
            unix_socket: None,
            headers: Vec::new(),
            basic_auth: None,
            proxy_url: None,
            tls: Tls::default(),
            timeout: Duration::from_secs(30),
            retry_for: Duration::from_secs(30),
            rate_limit: None,
            dialect: Dialect::PLAIN,
        }
    }

    /// Moves any credentials that the address holds to `basic_auth`.
    pub(crate) fn take_base_url(&mut self) -> Result<Url> {
        let mut base_url = Url::parse(&self.base_url)
            .map_err(|error| fault(format!("the server's address is not valid: {error}")))?;
        if let Some(credentials) = take_credentials(&mut base_url) {
            self.basic_auth.get_or_insert(credentials);
        }
        Ok(base_url)
    }

    pub(crate) fn header_map(&self) -> Result<HeaderMap> {
        self.headers.iter().map(|(name, value)| header(name, value).map_err(fault)).collect()
    }

    pub(crate) fn proxy_for(&self, base_url: &Url) -> Option<String> {
        let from_environment = || proxy::for_server(base_url, |name| env::var(name).ok());
        self.proxy_url.clone().or_else(from_environment)
    }

    pub(crate) fn pool(&self, base_url: &Url, proxy_url: Option<&str>) -> Result<reqwest::Client> {
        let is_secure = |url: &str| url.starts_with("https:");
        let uses_tls = is_secure(base_url.as_str()) || proxy_url.is_some_and(is_secure);
        let tls = if uses_tls { self.tls.config()? } else { Tls::unused_config()? };
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("palisade/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the token to another host.
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .tls_backend_preconfigured(tls);
        if let Some(url) = proxy_url {
            // Under `socks5`, Go leaves it to the proxy to resolve the server's name.
            let proxy = reqwest::Proxy::all(url.replacen("socks5://", "socks5h://", 1));
            builder = builder.proxy(proxy.map_err(|_| fault("the proxy URL is not valid"))?);
        }
        if let Some(path) = &self.unix_socket {
            builder = through_socket(builder, path)
                .ok_or_else(|| fault("unix:// needs a Unix system"))?;
        }
        builder.build().map_err(fault)
    }
}

pub(crate) fn fault(cause: impl std::fmt::Display) -> Error {
    Error::invalid("cannot set up the connection", cause)
}

/// The error never shows the value, which may be a token.
pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let key = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a header name"))?;
    let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
        format!("the value for the header {name} holds a line break or control character")
    })?;
    value.set_sensitive(true);
    Ok((key, value))
}

/// Errors show the address, so a password cannot stay in it.
fn take_credentials(url: &mut Url) -> Option<(String, String)> {
    let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into();
    let user = Some(url.username()).filter(|user| !user.is_empty())?;
    let credentials = (decode(user), decode(url.password().unwrap_or_default()));
    url.set_password(None).and(url.set_username("")).ok().and(Some(credentials))
}

#[cfg(unix)]
fn through_socket(
    builder: reqwest::ClientBuilder,
    path: &std::path::Path,
) -> Option<reqwest::ClientBuilder> {
    Some(builder.unix_socket(path))
}

#[cfg(not(unix))]
fn through_socket(
    _: reqwest::ClientBuilder,
    _: &std::path::Path,
) -> Option<reqwest::ClientBuilder> {
    None
}
