//! The connection to one organization on one PCE.

mod bulk;
mod errors;
mod lost;
mod memo;
mod reading;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use palisade_http::{
    Interrupt, Method, RateLimit, ReadAhead, Request, Response, Settings, signals,
};
use palisade_model::{Json, Value};
use parking_lot::Mutex;

use self::errors::Failure;
pub(crate) use self::errors::{is_in_use, may_have_landed, token};
pub(crate) use self::lost::Window;
use self::memo::Memo;
pub(crate) use self::reading::PAGE;
use crate::estate::KeptHosts;
use crate::kind::{Home, Kind};
use crate::policy::RuleSet;
use crate::policy::void::Keyed;
use crate::provisioning::{Ledger, Mode, Schedule, short_digest};
use crate::{Feature, Illumio, Version};

/// The PCE allows each key 500 a minute. The margin is for requests that overtake each other.
const RATE_LIMIT: RateLimit = RateLimit { requests: 490, window: Duration::from_secs(61) };

pub(crate) struct Options {
    pub org_id: i64,
    pub provisioning: Mode,
    pub refuse_ineffective_rules: bool,
    /// The wait after the first 429, which then doubles.
    pub backoff: Duration,
    pub max_retries: u32,
}

pub struct Client {
    http: palisade_http::Client,
    options: Options,
    fingerprint: String,
    bulk: bulk::Bulk,
    read_ahead: ReadAhead<Json>,
    has_written: AtomicBool,
    /// The hrefs that this process has created.
    created: Mutex<BTreeSet<String>>,
    /// The rows of each undated collection, from before this process first created one.
    earlier_rows: Memo<Option<Arc<Vec<Json>>>>,
    /// By unique name, the states that the destroy half of a replacement left for its create.
    pub(crate) handed_on: Mutex<BTreeMap<String, Value>>,
    /// How far the PCE's clock is ahead of ours, at least.
    clock_lead: Mutex<jiff::SignedDuration>,
    version: OnceLock<Option<Version>>,
    /// The organizations that the server has shown itself to hold.
    organizations: Memo<()>,
    pub(crate) ledger: Ledger,
    pub(crate) schedule: Schedule,
    pub(crate) kept_hosts: Mutex<KeptHosts>,
    /// Rule sets by href, as they will be after this run; `None` where that is not known.
    pub(crate) rule_sets: Memo<Option<RuleSet>>,
    pub(crate) labels: Memo<Option<Keyed>>,
    /// Whole collections, for imports by name.
    pub(crate) directory: Memo<Arc<Vec<Json>>>,
}

impl Client {
    /// Configured by the `ILLUMIO_*` variables alone.
    pub fn from_environment() -> Result<Self> {
        palisade_plugin::Provider::connect(Illumio::default(), signals::interrupt())
    }

    pub(crate) fn new(
        mut settings: Settings,
        options: Options,
        interrupt: Interrupt,
    ) -> Result<Self> {
        settings.rate_limit = Some(RATE_LIMIT);
        settings.dialect = errors::DIALECT;
        Ok(Self {
            fingerprint: short_digest(&format!("{} {}", settings.base_url, options.org_id), 4),
            http: palisade_http::Client::new(settings, interrupt)?,
            schedule: Schedule::new(options.provisioning),
            options,
            bulk: Default::default(),
            read_ahead: Default::default(),
            has_written: Default::default(),
            created: Default::default(),
            earlier_rows: Default::default(),
            handed_on: Default::default(),
            clock_lead: Default::default(),
            version: Default::default(),
            organizations: Default::default(),
            ledger: Default::default(),
            kept_hosts: Default::default(),
            rule_sets: Default::default(),
            labels: Default::default(),
            directory: Default::default(),
        })
    }

    pub(crate) fn address(&self) -> String {
        self.http.address()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// Tells this PCE and organization from others, whose hrefs may be the same.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The href of `path` below the organization.
    pub fn path(&self, path: &str) -> String {
        format!("/orgs/{}/{path}", self.options.org_id)
    }

    /// The href of a kind's collection, as a draft where it is versioned. Only nested kinds use `parent`.
    pub fn collection(&self, kind: &Kind, parent: &str) -> String {
        match kind.home {
            Home::Organization => self.path(kind.collection),
            Home::Policy => self.path(&format!("sec_policy/draft/{}", kind.collection)),
            Home::Parent(..) => format!("{parent}/{}", kind.collection),
        }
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
        self.send_patiently(&request).map_err(Failure)
    }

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
