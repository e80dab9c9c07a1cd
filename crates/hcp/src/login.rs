//! Access tokens for a service principal.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use palisade_http::{Client, Method, Proof};
use parking_lot::Mutex;
use serde::Deserialize;
use url::form_urlencoded::Serializer;

/// A token has to outlast the retries of the request that carries it.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);

pub struct Login {
    http: Client,
    id: String,
    secret: String,
    current: Mutex<Option<(Instant, Grant)>>,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    #[serde(default)]
    expires_in: u64,
}

impl Login {
    pub fn new(http: Client, id: String, secret: String) -> Self {
        Self { http, id, secret, current: Mutex::default() }
    }

    /// Logs in again when needed, since building a cluster can outlast a token.
    pub fn token(&self) -> Result<String> {
        let mut current = self.current.lock();
        if let Some((since, grant)) = &*current
            && since.elapsed() + RENEWAL_MARGIN < Duration::from_secs(grant.expires_in)
        {
            return Ok(grant.access_token.clone());
        }
        let form = Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .append_pair("audience", "https://api.hashicorp.cloud")
            .append_pair("client_id", &self.id)
            .append_pair("client_secret", &self.secret)
            .finish();
        let grant = (self.http.request(Method::POST, "/oauth2/token"))
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form)
            .secret(&self.secret)
            .safe_to_repeat()
            .proven_by(Proof::Member("access_token"))
            .fetch()
            .context("cannot log in to HCP; check `client_id` and `client_secret`")?;
        Ok(current.insert((Instant::now(), grant)).1.access_token.clone())
    }
}
