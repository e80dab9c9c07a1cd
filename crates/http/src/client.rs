//! A connection pool, and what callers need to wait and to repeat safely.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use palisade_output::log;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use url::Url;

use crate::grace::{last_look, reprieve};
use crate::pace::Pace;
use crate::retry::Outage;
use crate::settings::fault;
use crate::{Backoff, Error, ErrorKind, Interrupt, Method, Request, Result, Settings, proxy};

pub struct Client {
    pub(crate) base_url: Url,
    pub(crate) pool: reqwest::Client,
    /// The host and port of the proxy, without its credentials.
    pub(crate) proxy_address: Option<String>,
    pub(crate) settings: Settings,
    pub(crate) headers: HeaderMap,
    pub(crate) runtime: Runtime,
    pub(crate) interrupt: Interrupt,
    pub(crate) outage: Outage,
    pub(crate) pace: Pace,
    /// Whether the server signs its answers, once that is known.
    pub(crate) signs: Mutex<Option<bool>>,
    pub(crate) saw_filtered: AtomicBool,
}

impl Client {
    pub fn new(mut settings: Settings, interrupt: Interrupt) -> Result<Self> {
        let base_url = settings.take_base_url()?;
        let proxy_url = settings.proxy_for(&base_url);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            headers: settings.header_map()?,
            pool: settings.pool(&base_url, proxy_url.as_deref())?,
            proxy_address: proxy_url.as_deref().and_then(proxy::address),
            base_url,
            settings,
            runtime: runtime.map_err(fault)?,
            interrupt,
            outage: Outage::default(),
            pace: Pace::default(),
            signs: Mutex::default(),
            saw_filtered: AtomicBool::default(),
        })
    }

    /// `path` is the program's own text. Users' text goes through [`Request::segment`].
    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        Request::new(self, method, path)
    }

    /// Where its requests go, without credentials.
    pub fn address(&self) -> String {
        match &self.settings.unix_socket {
            Some(path) => format!("unix://{}", path.display()),
            None => self.base_url.as_str().trim_end_matches('/').to_owned(),
        }
    }

    /// What fires on Ctrl-C, for a further client that should heed it too.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// Whether, since the last call, the server has said that it left something out of an answer.
    pub fn take_saw_filtered(&self) -> bool {
        self.saw_filtered.swap(false, Ordering::Relaxed)
    }

    /// The usual waits between attempts, for a caller that retries by its own rules.
    pub fn backoff(&self) -> Backoff {
        Backoff::new(Duration::from_millis(100), Duration::from_secs(4), self.settings.retry_for)
    }

    /// Sleeps, unless interrupted. `reason` is for the log, and must hold no secret.
    pub fn pause(&self, duration: Duration, reason: &str) -> Result<()> {
        log::debug(format_args!("waiting {duration:.1?}: {reason}"));
        let stop = async {
            self.interrupt.cancelled().await;
            tokio::time::sleep(reprieve()).await;
        };
        let is_stopped = self.interrupt.is_cancelled() && reprieve().is_zero();
        if is_stopped || self.runtime.block_on(async { timeout(duration, stop).await }).is_ok() {
            return Err(Error::new("waiting", ErrorKind::Interrupted));
        }
        Ok(())
    }

    /// Runs a `create` that is not safe to repeat. When its outcome is unknown, `find` says whether
    /// it took effect; only if it did not is it sent again.
    ///
    /// The error says `may_have_landed` whenever the object may exist, or may still come to.
    pub fn create_once<T>(
        &self,
        mut create: impl FnMut() -> Result<T>,
        mut find: impl FnMut() -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<T> {
        let (mut backoff, mut is_unsure) = (self.backoff(), false);
        loop {
            let error = match create() {
                Ok(created) => return Ok(created),
                Err(error) => error,
            };
            // A refusal as a duplicate may be on account of an earlier attempt that landed late.
            is_unsure |= error.may_have_landed;
            if !is_unsure && !error.is_unexplained {
                return Err(error.into());
            }
            log::debug(format_args!("looking for what a create may have made: {error}"));
            let left_open = Error { may_have_landed: true, ..error.clone() };
            let mut found = find();
            if found.is_err() && self.interrupt.is_cancelled() {
                found = last_look(&mut find);
            }
            match found {
                Ok(Some(found)) => return Ok(found),
                Ok(None) if error.may_have_landed => {}
                Ok(None) if error.status().is_some_and(|status| status != 429) => {
                    return Err(error.into());
                }
                Ok(None) => return Err(left_open.into()),
                Err(_) if error.is_interrupted() => return Err(left_open.into()),
                Err(cause) => {
                    let outcome = anyhow::Error::from(left_open);
                    return Err(
                        outcome.context(format!("cannot tell what was created ({cause:#})"))
                    );
                }
            }
            let wait = backoff.next().ok_or_else(|| left_open.clone())?;
            self.pause(wait, "it was not created, and is sent again").map_err(|_| left_open)?;
        }
    }
}
