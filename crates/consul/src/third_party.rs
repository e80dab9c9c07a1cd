//! Requests to servers other than Consul: AWS for a login, Keybase for a PGP key.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use palisade_http::{Client, Interrupt, Proof, Settings};
use url::{Position, Url};

/// Sends `request` once. An error status is returned as a response, not as an error.
pub fn send(request: http::Request<Bytes>, interrupt: &Interrupt) -> Result<http::Response<Bytes>> {
    let (parts, body) = request.into_parts();
    let url = Url::parse(&parts.uri.to_string())?;
    // Outside AWS nothing answers at its link-local metadata addresses, so give up on them quickly.
    let is_link_local =
        matches!(url.host(), Some(url::Host::Ipv4(address)) if address.is_link_local());
    let timeout = Duration::from_secs(if is_link_local { 2 } else { 30 });
    let settings = Settings {
        timeout,
        retry_for: Duration::ZERO,
        ..Settings::new(&url[..Position::BeforePath])
    };
    let client = Client::new(settings, interrupt.clone())?;
    let mut request =
        client.request(parts.method, url.path()).body(body).proven_by(Proof::AnySuccess);
    for (name, value) in url.query_pairs() {
        request = request.query(&name, value);
    }
    for (name, value) in &parts.headers {
        request = request.header(name.as_str(), value.to_str()?);
    }
    let (status, body) = match request.send() {
        Ok(answer) => (answer.status, answer.body),
        Err(error) => {
            (error.status().ok_or_else(|| error.clone())?, error.text().to_owned().into())
        }
    };
    Ok(http::Response::builder().status(status).body(body)?)
}
