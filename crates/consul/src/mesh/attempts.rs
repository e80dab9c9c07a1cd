//! Repeating a read, a comparison and a conditional write until the write takes effect.

use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use palisade_http::Backoff;

use crate::Consul;

/// Under heavy contention one source has been measured to wait 46 s.
const CONTENTION_BUDGET: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    /// Nothing that was sent so far has taken effect.
    Fresh,
    /// What the server holds may be the work of an earlier attempt.
    Unsure,
    /// Read, but do not write again. The last write failed with an error that we do not recognise,
    /// so it may have taken effect.
    LastLook,
}

pub enum Outcome<T> {
    Done(T),
    /// The conditional write failed, because someone else wrote first.
    Missed,
    /// One of several writes is done, and more are needed.
    Partly,
}

/// Calls `write` until it is done. If it fails, the error is marked `may_have_landed` if any
/// attempt may have taken effect.
pub fn until_written<T>(
    consul: &Consul,
    mut attempt: Attempt,
    mut write: impl FnMut(Attempt) -> Result<Outcome<T>>,
) -> Result<T> {
    let mut contention =
        Backoff::new(Duration::from_millis(250), Duration::from_secs(8), CONTENTION_BUDGET);
    let mut retries = None;
    let error = loop {
        let (wait, reason) = match write(attempt) {
            Ok(Outcome::Done(written)) => return Ok(written),
            Ok(Outcome::Partly) if !contention.left().is_zero() => {
                attempt = Attempt::Unsure;
                continue;
            }
            Ok(Outcome::Missed | Outcome::Partly) => match contention.next() {
                Some(wait) => (wait, "another writer came between"),
                None => break anyhow!("other writers kept changing it"),
            },
            Err(error) if http(&error).is_some_and(|it| it.may_have_landed) => {
                attempt = Attempt::Unsure;
                match retries.get_or_insert_with(|| consul.http.backoff()).next() {
                    Some(wait) => (wait, "to look whether an unanswered write took effect"),
                    None => break error,
                }
            }
            Err(error) if http(&error).is_some_and(|it| it.is_unexplained) => {
                match write(Attempt::LastLook) {
                    Ok(Outcome::Done(written)) => return Ok(written),
                    Err(cause) if http(&cause).is_some_and(|it| !it.is_unexplained) => {
                        break left_open(error);
                    }
                    _ => break error,
                }
            }
            Err(error) => break error,
        };
        if let Err(interrupted) = consul.http.pause(wait, reason) {
            break interrupted.into();
        }
    };
    Err(if attempt == Attempt::Fresh { error } else { left_open(error) })
}

/// Marks an error as `may_have_landed`. Use it for a failure after a write that took effect, or may
/// have.
pub fn left_open(mut error: Error) -> Error {
    if let Some(failure) = error.downcast_mut::<palisade_http::Error>() {
        failure.may_have_landed = true;
    }
    error
}

fn http(error: &Error) -> Option<&palisade_http::Error> {
    error.downcast_ref()
}
