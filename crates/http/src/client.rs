//! A connection pool, and what callers need to wait and to repeat safely.

use std::time::Duration;

use reqwest::header::HeaderMap;
use tokio::runtime::Runtime;
use url::Url;

use crate::grace::last_look;
use crate::pace::Pace;
use crate::retry::Outage;
use crate::settings::fault;
use crate::{Backoff, Error, ErrorKind, Interrupt, Method, Request, Result, Settings};

pub struct Client {
    pub(crate) base_url: Url,
    pub(crate) pool: reqwest::Client,
    pub(crate) settings: Settings,
    pub(crate) headers: HeaderMap,
    pub(crate) runtime: Runtime,
    pub(crate) interrupt: Interrupt,
    pub(crate) outage: Outage,
    pub(crate) pace: Pace,
}

impl Client {
    pub fn new(mut settings: Settings, interrupt: Interrupt) -> Result<Self> {
        let base_url = settings.take_base_url()?;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            headers: settings.header_map()?,
            pool: settings.pool(&base_url)?,
            base_url,
            settings,
            runtime: runtime.map_err(fault)?,
            interrupt,
            outage: Outage::default(),
            pace: Pace::default(),
        })
    }

    /// `path` is the program's own text. Users' text goes through [`Request::segment`].
    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        Request::new(self, method, path)
    }

    /// What fires on Ctrl-C, for a further client that should heed it too.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// The usual waits between attempts, for a caller that retries by its own rules.
    pub fn backoff(&self) -> Backoff {
        Backoff::new(Duration::from_millis(100), Duration::from_secs(4), self.settings.retry_for)
    }

    /// Sleeps, unless interrupted.
    pub fn pause(&self, duration: Duration) -> Result<()> {
        let wait = async { tokio::time::timeout(duration, self.interrupt.cancelled()).await };
        match self.runtime.block_on(wait) {
            Ok(()) => Err(Error::new("waiting", ErrorKind::Interrupted)),
            Err(_) => Ok(()),
        }
    }

    /// Runs a `create` that is not safe to repeat. When its answer is lost, `find` says whether it
    /// took effect; only if it did not is it sent again.
    pub fn create_once<T, E: From<Error>>(
        &self,
        mut create: impl FnMut() -> Result<T>,
        mut find: impl FnMut() -> Result<Option<T>, E>,
    ) -> Result<T, E> {
        let (mut backoff, mut unsure) = (self.backoff(), false);
        loop {
            let error = match create() {
                Ok(created) => return Ok(created),
                Err(error) => error,
            };
            // A refusal as a duplicate may be on account of an earlier attempt that landed late.
            unsure |= error.may_have_landed;
            if error.is_interrupted() {
                let found = unsure.then(|| last_look(&mut find).ok().flatten()).flatten();
                return found.ok_or_else(|| Error { may_have_landed: unsure, ..error }.into());
            }
            if unsure && let Some(found) = find()? {
                return Ok(found);
            }
            match backoff.next().filter(|_| error.may_have_landed) {
                Some(wait) => self.pause(wait).map_err(|_| error)?,
                None => return Err(error.into()),
            }
        }
    }
}
