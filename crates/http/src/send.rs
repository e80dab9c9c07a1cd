//! The loop that sends one request until it is answered.

use std::time::{Duration, Instant};

use palisade_output::log;

use crate::{Client, Error, ErrorKind, Request, Response, Result, Retry};

/// A wrong address should not take the whole retry budget to show.
const WRONG_ADDRESS_BUDGET: Duration = Duration::from_secs(5);

impl Client {
    pub(crate) fn send(&self, request: &Request) -> Result<Response> {
        let (started, mut backoff, mut may_have_landed) = (Instant::now(), self.backoff(), false);
        loop {
            let failure = match self.attempt(request).and_then(|it| self.accept(request, it)) {
                Ok(response) => {
                    self.outage.end();
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            may_have_landed |= failure.retry == Retry::Unsure && request.is_write();
            let is_unexplained = failure.retry == Retry::Unexplained;
            let error = Error {
                action: request.action(),
                kind: failure.kind,
                may_have_landed,
                is_unexplained,
            };
            let may_pass = matches!(failure.retry, Retry::Refused | Retry::Unsure)
                && !matches!(error.kind, ErrorKind::Interrupted | ErrorKind::TooLarge { .. });
            if !may_pass || (may_have_landed && !request.repeatable) {
                return Err(error);
            }
            let is_foreign = matches!(error.kind, ErrorKind::Foreign(_));
            let may_be_wrong_address =
                failure.unreachable || (is_foreign && !self.outage.has_had_an_answer());
            let gave_up = started.elapsed() > request.retry_for
                || (may_be_wrong_address && started.elapsed() > WRONG_ADDRESS_BUDGET);
            let wait = if gave_up { None } else { backoff.next() };
            let Some(wait) = wait else {
                if may_be_wrong_address || matches!(error.kind, ErrorKind::Network(_)) {
                    self.outage.suspect(started, &error);
                }
                log::debug(format_args!("giving up after {:.1?}: {error}", started.elapsed()));
                return Err(error);
            };
            let wait = wait.max(failure.retry_after.min(backoff.left()));
            self.pause(wait, &format!("to retry {error}"))
                .map_err(|_| Error { kind: ErrorKind::Interrupted, ..error })?;
        }
    }
}
