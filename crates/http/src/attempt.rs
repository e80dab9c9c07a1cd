//! One exchange with whatever is at the address.

use std::error::Error;
use std::io;
use std::time::{Duration, Instant};

use palisade_output::log;

use crate::{Client, ErrorKind, Request, Response, Retry, grace, tls};

impl Client {
    pub(crate) fn attempt(&self, request: &Request) -> Result<Response, Failure> {
        if self.interrupt.is_cancelled() && !grace::may_start(request) {
            return Err(Failure::new(ErrorKind::Interrupted, Retry::Final));
        }
        if let Some(cause) = self.outage.cause() {
            log::debug(format_args!("{}: not sent, as just now {cause}", request.line()));
            return Err(Failure::new(cause, Retry::Final));
        }
        let wait = self.settings.rate_limit.map(|limit| self.pace.reserve(limit, Instant::now()));
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            self.pause(wait, "to stay within the server's limit of requests")
                .map_err(|error| Failure::new(error.kind, Retry::Final))?;
        }
        let started = Instant::now();
        let outcome = self.exchange(request);
        let summary = match &outcome {
            Ok(response) => format!("{}, {} bytes", response.status, response.body.len()),
            Err(failure) => failure.kind.to_string(),
        };
        log::debug(format_args!("{}: {summary}, after {:.1?}", request.line(), started.elapsed()));
        outcome
    }

    fn exchange(&self, request: &Request) -> Result<Response, Failure> {
        let (outgoing, action) = (request.build(), request.action());
        let (timeout, mib) = (request.timeout, request.max_answer_mib);
        let proxy = self.proxy_address.clone();
        // Run the exchange on the thread that drives the connections. It then wakes its caller only
        // once, and its connection is back in the pool before the next exchange looks for one.
        let mut exchange = self.runtime.spawn(async move {
            let broken = |error| Failure::network(error, timeout, proxy.as_deref());
            let mut answer = outgoing.send().await.map_err(broken)?;
            let mut body = Vec::new();
            while let Some(chunk) = answer.chunk().await.map_err(broken)? {
                if body.len() + chunk.len() > mib << 20 {
                    return Err(Failure::new(ErrorKind::TooLarge { mib }, Retry::Unsure));
                }
                body.extend_from_slice(&chunk);
            }
            let headers = std::mem::take(answer.headers_mut());
            Ok(Response { status: answer.status().as_u16(), headers, body: body.into(), action })
        });
        let abandon = async {
            self.interrupt.cancelled().await;
            tokio::time::sleep(grace::time_to_finish(request)).await;
        };
        self.runtime.block_on(async {
            tokio::select! {
                outcome = &mut exchange => outcome.unwrap_or_else(|crash| {
                    Err(Failure::new(ErrorKind::Network(crash.to_string()), Retry::Unsure))
                }),
                () = abandon => {
                    exchange.abort();
                    Err(Failure::new(ErrorKind::Interrupted, Retry::Unsure))
                }
            }
        })
    }
}

pub struct Failure {
    pub kind: ErrorKind,
    pub retry: Retry,
    pub unreachable: bool,
    pub retry_after: Duration,
}

impl Failure {
    pub fn new(kind: ErrorKind, retry: Retry) -> Self {
        Self { kind, retry, unreachable: false, retry_after: Duration::ZERO }
    }

    fn network(error: reqwest::Error, timeout: Duration, proxy: Option<&str>) -> Self {
        let error = error.without_url();
        let cause = root_cause(&error);
        let (text, retry) = if error.is_timeout() {
            (format!("no answer within {timeout:?}"), Retry::Unsure)
        } else if let Some(reason) = cause.downcast_ref().and_then(tls::explain_refusal) {
            (format!("TLS failed: {reason}"), Retry::Final)
        } else if error.is_connect() {
            (format!("cannot connect: {cause}"), Retry::Refused)
        } else {
            (format!("the connection broke: {cause}"), Retry::Unsure)
        };
        let text = match proxy {
            Some(proxy) => format!("{text} (through the proxy at {proxy})"),
            None => text,
        };
        Self { unreachable: error.is_connect(), ..Self::new(ErrorKind::Network(text), retry) }
    }
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    loop {
        // The `source` of an I/O error skips the error that it wraps.
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        match wrapped.map(|it| it as &dyn Error).or(error.source()) {
            Some(cause) => error = cause,
            None => return error,
        }
    }
}
