//! The loop that sends one request until it is answered.

use std::error::Error as _;
use std::time::{Duration, Instant};

use crate::{
    Client, Error, ErrorKind, Method, Request, Response, Result, Settings, Verdict, grace,
};

/// A wrong address should not take the whole retry budget to show.
const UNREACHABLE_BUDGET: Duration = Duration::from_secs(5);

impl Client {
    pub(crate) fn send(&self, request: &Request) -> Result<Response> {
        let (started, mut backoff, mut may_have_landed) = (Instant::now(), self.backoff(), false);
        loop {
            let failure = match self.attempt(request) {
                Ok(response) if request.is_answered_by(&response) => {
                    self.outage.end();
                    return Ok(response);
                }
                Ok(response)
                    if response.status == 404 && !self.is_genuine(request, &response)? =>
                {
                    let text = "the answer is 404, but not from the server itself. Check the address, and any proxy";
                    Failure::new(ErrorKind::Invalid(text.into()), Verdict::Final)
                }
                Ok(response) => self.refusal(request, &response),
                Err(failure) => failure,
            };
            may_have_landed |= failure.verdict == Verdict::Unsure && request.is_write();
            let error = Error { action: request.action(), kind: failure.kind, may_have_landed };
            if failure.verdict == Verdict::Final || error.is_interrupted() {
                return Err(error);
            }
            if may_have_landed && !request.repeatable {
                return Err(error);
            }
            let gave_up = started.elapsed() > request.retry_for
                || (failure.unreachable && started.elapsed() > UNREACHABLE_BUDGET);
            let wait = backoff.next().filter(|_| !gave_up);
            let Some(wait) = wait else {
                if matches!(error.kind, ErrorKind::Network(_)) {
                    self.outage.suspect(started, &error);
                }
                return Err(error);
            };
            let wait = wait.max(failure.retry_after.min(backoff.left()));
            self.pause(wait).map_err(|_| Error { kind: ErrorKind::Interrupted, ..error })?;
        }
    }

    fn is_genuine(&self, request: &Request, response: &Response) -> Result<bool> {
        let Settings { landmark, signature, .. } = self.settings;
        let is_signed = signature.is_some_and(|name| response.header(name).is_some());
        let Some(landmark) = landmark.filter(|_| !is_signed) else { return Ok(true) };
        let probe = self.request(Method::GET, landmark);
        if probe.cache_key() == request.cache_key() {
            return Ok(false);
        }
        match probe.fetch::<serde::de::IgnoredAny>() {
            Err(Error { kind: ErrorKind::Invalid(_) | ErrorKind::Malformed(_), .. }) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    fn refusal(&self, request: &Request, response: &Response) -> Failure {
        let body = String::from_utf8_lossy(&response.body);
        let text = match response.header("location") {
            Some(target) => format!("it redirects to {target}; use that address"),
            None => body.trim().to_owned(),
        };
        let seconds = response.header("retry-after").and_then(|seconds| seconds.parse().ok());
        let kind = ErrorKind::Status { status: response.status, text: request.redact(text) };
        Failure {
            retry_after: Duration::from_secs(seconds.unwrap_or(0)),
            ..Failure::new(kind, (self.settings.judge)(response.status, &body))
        }
    }

    fn attempt(&self, request: &Request) -> Result<Response, Failure> {
        if self.interrupt.is_cancelled() && !grace::may_start(request) {
            return Err(Failure::new(ErrorKind::Interrupted, Verdict::Final));
        }
        if let Some(cause) = self.outage.cause() {
            return Err(Failure::new(cause, Verdict::Final));
        }
        let wait = self.settings.rate_limit.map(|limit| self.pace.reserve(limit, Instant::now()));
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            self.pause(wait).map_err(|error| Failure::new(error.kind, Verdict::Final))?;
        }
        let (outgoing, action) = (request.build(), request.action());
        // On the connections' own thread, an exchange wakes its caller once, and its connection is
        // back in the pool before the next one looks for it.
        let mut exchange = self.runtime.spawn(async move {
            let mut answer = outgoing.send().await?;
            let (status, headers) =
                (answer.status().as_u16(), std::mem::take(answer.headers_mut()));
            Ok(Response { status, headers, body: answer.bytes().await?, action })
        });
        let abandon = async {
            self.interrupt.cancelled().await;
            tokio::time::sleep(grace::time_to_finish(request)).await;
        };
        self.runtime.block_on(async {
            tokio::select! {
                outcome = &mut exchange => match outcome {
                    Ok(outcome) => outcome.map_err(|error| Failure::network(error, request.timeout)),
                    Err(crash) => Err(Failure::new(ErrorKind::Network(crash.to_string()), Verdict::Unsure)),
                },
                () = abandon => {
                    exchange.abort();
                    Err(Failure::new(ErrorKind::Interrupted, Verdict::Unsure))
                }
            }
        })
    }
}

struct Failure {
    kind: ErrorKind,
    verdict: Verdict,
    unreachable: bool,
    retry_after: Duration,
}

impl Failure {
    fn new(kind: ErrorKind, verdict: Verdict) -> Self {
        Self { kind, verdict, unreachable: false, retry_after: Duration::ZERO }
    }

    fn network(error: reqwest::Error, timeout: Duration) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        let (text, verdict) = match () {
            () if error.is_timeout() => (format!("no answer within {timeout:?}"), Verdict::Unsure),
            () if cause.contains("certificate") || cause.contains("Certificate") => {
                (format!("TLS failed: {cause}"), Verdict::Final)
            }
            () if error.is_connect() => (format!("cannot connect: {cause}"), Verdict::Refused),
            () => (format!("the connection broke: {cause}"), Verdict::Unsure),
        };
        Self { unreachable: error.is_connect(), ..Self::new(ErrorKind::Network(text), verdict) }
    }
}
