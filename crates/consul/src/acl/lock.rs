//! A lock among processes, for the ACL writes that Consul gives no check-and-set.
//!
//! The lock is a role that grants nothing, because Consul refuses a second role of the same name.
//! The holder rewrites the role every few seconds. A waiter that sees it unchanged for too long
//! deletes it by id, which cannot hit a later lock. Each process times this on its own, so clocks
//! need not agree.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use palisade_http::{Backoff, clean_up};
use palisade_model::{Json, text_of};
use palisade_output::log;
use parking_lot::Mutex;
use serde_json::json;
use uuid::Uuid;

use super::{ROLES, Route, names};
use crate::unconfirmed::may_have_landed;
use crate::{Refusal, Says};

const RENEWED_EVERY: Duration = Duration::from_secs(5);
/// The holder starts no write once its last renewal is older than this.
const TRUSTED_FOR: Duration = Duration::from_secs(20);
const EXPIRES_AFTER: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// Shows that a lock is held.
pub struct Lease {
    renewed: Option<Mutex<Instant>>,
}

impl Lease {
    /// For work that needs no lock.
    pub fn none() -> Self {
        Self { renewed: None }
    }

    /// Call before each write.
    pub fn ensure_held(&self) -> Result<()> {
        let has_lapsed = self.renewed.as_ref().is_some_and(|it| it.lock().elapsed() > TRUSTED_FOR);
        ensure!(
            !has_lapsed,
            "the lock could not be renewed, and another run may have it; apply again"
        );
        Ok(())
    }
}

/// Runs `work` while no other thread or process does so for the same `subject`.
pub fn exclusively<T>(
    route: Route,
    subject: &str,
    work: impl FnOnce(&Lease) -> Result<T>,
) -> Result<T> {
    let name = format!("{}{}", names::LOCK_PREFIX, names::derived_id(&subject.to_lowercase()));
    route.consul.locks.with(&name, || {
        let lock = Lock { route, subject, name: &name, holder: Uuid::new_v4().to_string() };
        let (id, acquired) = match lock.acquire() {
            // The lock cannot be taken if ACLs are off or the token may not write them. Go on
            // without it: only a write to a namespace can succeed then.
            Err(error)
                if error.says(Refusal::AclsDisabled) || error.says(Refusal::PermissionDenied) =>
            {
                return work(&Lease::none());
            }
            outcome => outcome.with_context(|| format!("cannot lock {subject}"))?,
        };
        let lease = Lease { renewed: Some(Mutex::new(acquired)) };
        let outcome = thread::scope(|scope| {
            let (_working, done) = mpsc::channel();
            let (lock, id, lease) = (&lock, &id, &lease);
            scope.spawn(move || lock.renew_until(&done, id, lease));
            work(lease)
        });
        lock.release(&id);
        outcome
    })
}

struct Lock<'a> {
    route: Route<'a>,
    subject: &'a str,
    name: &'a str,
    holder: String,
}

impl Lock<'_> {
    /// Waits for the lock. Returns the role's id, and a time just before it was created, from which
    /// the lease is counted.
    fn acquire(&self) -> Result<(String, Instant)> {
        let mut waits =
            Backoff::new(Duration::from_millis(50), Duration::from_secs(1), LONGEST_WAIT);
        let mut watched: Option<(Json, Instant)> = None;
        loop {
            let asked = Instant::now();
            match ROLES.create_once(self.route, &self.role(0), |_| self.own()) {
                Ok(role) => return Ok((ROLES.id_of(&role).to_owned(), asked)),
                Err(error) if error.says(Refusal::NameTaken) => {}
                Err(error) => {
                    if may_have_landed(&error)
                        && let Ok(Some(role)) = clean_up(|| self.own())
                    {
                        self.release(ROLES.id_of(&role));
                    }
                    return Err(error);
                }
            }
            while let Some(role) = self.current()? {
                if self.is_own(&role) {
                    return Ok((ROLES.id_of(&role).to_owned(), asked));
                }
                let since = match watched.take() {
                    Some((seen, since)) if seen == role => since,
                    _ => Instant::now(),
                };
                if since.elapsed() > EXPIRES_AFTER {
                    ROLES.delete(self.route, ROLES.id_of(&role))?;
                    break;
                }
                watched = Some((role, since));
                let Some(wait) = waits.next() else {
                    bail!("other runs have held the role {} for {LONGEST_WAIT:?}", self.name);
                };
                self.route
                    .consul
                    .http
                    .pause(wait, &format!("another run has locked {}", self.subject))?;
            }
        }
    }

    fn renew_until(&self, done: &mpsc::Receiver<()>, id: &str, lease: &Lease) {
        for renewal in 1.. {
            if done.recv_timeout(RENEWED_EVERY) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let asked = Instant::now();
            if ROLES.update(self.route, id, &self.role(renewal)).is_ok()
                && let Some(renewed) = &lease.renewed
            {
                *renewed.lock() = asked;
            }
        }
    }

    /// A failure is only logged, because the lock expires anyway.
    fn release(&self, id: &str) {
        if let Err(error) = clean_up(|| ROLES.delete(self.route, id)) {
            log::debug(format_args!("the lock on {} is left to expire: {error:#}", self.subject));
        }
    }

    fn current(&self) -> Result<Option<Json>> {
        let home = ROLES.home_datacenter(self.route)?;
        ROLES.find_copy(self.route.in_datacenter(&home), self.name)
    }

    fn own(&self) -> Result<Option<Json>> {
        Ok(self.current()?.filter(|role| self.is_own(role)))
    }

    fn is_own(&self, role: &Json) -> bool {
        text_of(role, "Description").contains(&self.holder)
    }

    fn role(&self, renewal: u64) -> Json {
        let description = format!(
            "Palisade's lock on {}. Safe to delete if no run is under way. ({}, {renewal})",
            self.subject, self.holder
        );
        json!({"Name": self.name, "Description": description})
    }
}
