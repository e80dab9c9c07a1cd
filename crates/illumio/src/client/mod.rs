//! The connection to one organization on one PCE.

mod bulk;
mod errors;
mod lost;
mod reading;
mod traffic;
mod writing;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use palisade_http::{Interrupt, Method, RateLimit, ReadAhead, Request, Response, Settings};
use palisade_model::Json;
use parking_lot::Mutex;

use self::errors::Failure;
pub(crate) use self::errors::{Refusal, may_have_landed};
pub(crate) use self::lost::CreateWindow;
pub(crate) use self::reading::PAGE;
pub use self::writing::Saved;
use crate::digest::short_digest;
use crate::kind::{Home, Kind};
use crate::memo::Memo;
use crate::{Feature, Href, Version};

/// The PCE allows each key 500 a minute. The margin is for requests that overtake each other.
const RATE_LIMIT: RateLimit = RateLimit { requests: 490, window: Duration::from_secs(61) };

pub(crate) struct ClientOptions {
    pub org_id: i64,
    /// The wait after the first 429, which then doubles.
    pub backoff: Duration,
    pub max_retries: u32,
}

pub struct Client {
    http: palisade_http::Client,
    options: ClientOptions,
    fingerprint: String,
    bulk: bulk::Bulk,
    read_ahead: ReadAhead<Json>,
    /// Once it is set, reads are no longer served from `read_ahead`.
    has_written: AtomicBool,
    /// The hrefs that this process has created.
    created: Mutex<BTreeSet<Href>>,
    /// For each collection without `created_at`, its rows before this process first added one.
    earlier_rows: Memo<Option<Arc<Vec<Json>>>>,
    /// How far the PCE's clock is ahead of ours, at least.
    clock_lead: Mutex<jiff::SignedDuration>,
    version: OnceLock<Option<Version>>,
    /// The organizations that the server is confirmed to hold.
    organizations: Memo<()>,
}

impl Client {
    pub(crate) fn new(
        mut settings: Settings,
        options: ClientOptions,
        interrupt: Interrupt,
    ) -> Result<Self> {
        settings.rate_limit = Some(RATE_LIMIT);
        settings.dialect = errors::DIALECT;
        Ok(Self {
            fingerprint: short_digest(&format!("{} {}", settings.base_url, options.org_id), 4),
            http: palisade_http::Client::new(settings, interrupt)?,
            options,
            bulk: Default::default(),
            read_ahead: Default::default(),
            has_written: Default::default(),
            created: Default::default(),
            earlier_rows: Default::default(),
            clock_lead: Default::default(),
            version: Default::default(),
            organizations: Default::default(),
        })
    }

    pub(crate) fn address(&self) -> String {
        self.http.address()
    }

    pub(crate) fn org_id(&self) -> i64 {
        self.options.org_id
    }

    /// A digest that identifies this PCE and organization. Hrefs cannot, since they repeat between
    /// PCEs.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The href of `path` below the organization.
    pub fn path(&self, path: &str) -> String {
        format!("/orgs/{}/{path}", self.options.org_id)
    }

    /// The href of a kind's collection, as a draft where it is versioned. Only nested kinds use `parent`.
    pub fn collection(&self, kind: &Kind, parent: &str) -> Href {
        Href::from(match kind.home {
            Home::Organization => self.path(kind.collection),
            Home::Policy => self.path(&format!("sec_policy/draft/{}", kind.collection)),
            Home::Parent(..) => format!("{parent}/{}", kind.collection),
        })
    }

    /// `None` if the PCE will not say.
    pub fn version(&self) -> Option<Version> {
        *self.version.get_or_init(|| {
            let answer: Json =
                self.send(self.request(Method::GET, "/product_version")).ok()?.json().ok()?;
            Version::parse(
                answer["version"].as_str().or(answer["product_version"]["version"].as_str())?,
            )
        })
    }

    /// Fails if the PCE is known to be too old for any of `features`.
    pub(crate) fn require(&self, features: &[Feature]) -> Result<()> {
        for Feature { name, since } in features {
            if let Some(version) = self.version().filter(|version| version < since) {
                bail!("{name} needs PCE {since} or later, and this one is {version}.");
            }
        }
        Ok(())
    }

    fn request(&self, method: Method, href: &str) -> Request<'_> {
        self.http.request(method, "/api/v2").segments(href.trim_start_matches('/'))
    }

    fn send(&self, request: Request) -> Result<Response, Failure> {
        self.send_patiently(&request).map_err(Failure::new)
    }

    /// Sends a request, and retries with growing waits while the PCE answers 429.
    fn send_patiently(&self, request: &Request) -> palisade_http::Result<Response> {
        let mut waits = (0..self.options.max_retries)
            .map(|retry| self.options.backoff.saturating_mul(1 << retry.min(3)));
        loop {
            match (request.send(), waits.next()) {
                (Err(error), Some(wait))
                    if error.status() == Some(429) && !error.may_have_landed =>
                {
                    self.http.pause(
                        wait.mul_f64(1.0 + fastrand::f64() / 4.0),
                        "the PCE says that there are too many requests",
                    )?;
                }
                (outcome, _) => return outcome.inspect(|answer| self.note_clock(answer)),
            }
        }
    }
}
