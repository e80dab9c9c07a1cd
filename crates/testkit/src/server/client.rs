//! Sends a [`Request`] to a server on loopback.

use std::sync::LazyLock;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::redirect::Policy;

use super::message::{Reply, Request, header_pairs};
use crate::wait::PATIENCE;

/// Headers that describe one connection, and so must not be passed on to another.
const PER_CONNECTION: [&str; 5] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding"];

static LOOPBACK: LazyLock<Client> = LazyLock::new(|| {
    let builder = client_builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    builder.timeout(PATIENCE).build().expect("a client with no roots builds")
});

pub(crate) fn client_builder() -> ClientBuilder {
    // Fails only when a provider is installed already.
    let _ = super::tls::crypto().install_default();
    Client::builder()
}

/// Sends `request` once to the plain HTTP server at `url`.
pub fn send(url: &str, request: &Request) -> anyhow::Result<Reply> {
    let end_to_end = |(name, _): &(String, String)| !PER_CONNECTION.contains(&name.as_str());
    let mut outgoing = LOOPBACK
        .request(request.method.parse()?, format!("{url}{}", request.target()))
        .body(request.body.clone());
    for (name, value) in request.headers.iter().filter(|header| end_to_end(header)) {
        outgoing = outgoing.header(name, value);
    }
    let response = outgoing.send()?;
    let status = response.status().as_u16();
    let headers = header_pairs(response.headers()).into_iter().filter(end_to_end).collect();
    Ok(Reply { headers, ..Reply::bytes(status, response.bytes()?) })
}
