//! Who sent an answer. It counts only if the server did, and not a proxy in front of it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::attempt::Failure;
use crate::{Client, ErrorKind, Method, NotFound, Request, Response, Retry};

impl Client {
    /// Gives `response` back if it proves success. Otherwise it says what kind of failure it is.
    pub(crate) fn accept(
        &self,
        request: &Request,
        response: Response,
    ) -> Result<Response, Failure> {
        let is_signed = self.notes_signature(&response);
        if self.settings.dialect.filtered.is_some_and(|name| response.header(name) == Some("true"))
        {
            self.saw_filtered.store(true, Ordering::Relaxed);
        }
        if request.is_answered_by(&response) {
            if !is_signed && request.is_signed && self.signs(request)? {
                return Err(foreign(&response));
            }
            return Ok(response);
        }
        Err(match response.status {
            ..300 => foreign(&response),
            404 => self.judge_not_found(request, &response)?,
            _ => {
                let lacks_signature =
                    !is_signed && request.is_signed && *self.signs.lock() == Some(true);
                let retry = if lacks_signature {
                    Retry::of_status(response.status)
                } else {
                    (self.settings.dialect.judge)(response.status, &response.text())
                };
                refusal(request, &response, retry)
            }
        })
    }

    fn judge_not_found(&self, request: &Request, response: &Response) -> Result<Failure, Failure> {
        let absent = || refusal(request, response, Retry::Final);
        let no_endpoint = || Failure::new(ErrorKind::NoEndpoint, Retry::Final);
        let looks = (self.settings.dialect.not_found)(response);
        Ok(match looks {
            NotFound::NoEndpoint => no_endpoint(),
            NotFound::Absent => absent(),
            _ if self.notes_signature(response) => absent(),
            NotFound::Foreign => foreign(response),
            NotFound::PerhapsAbsent | NotFound::PerhapsNoEndpoint => {
                // A proxy may have sent this 404. One that has lost its backend fails the probe
                // too, and one that failed for a moment does not give the same answer twice.
                let signs = self.probe()? && request.is_signed;
                let again = self.attempt(&request.as_read()).map_err(left_open)?;
                let is_repeated =
                    again.status == 404 && (self.settings.dialect.not_found)(&again) == looks;
                if self.notes_signature(&again) || !is_repeated {
                    foreign(response)
                } else if looks == NotFound::PerhapsNoEndpoint {
                    no_endpoint()
                } else if signs {
                    foreign(response)
                } else {
                    absent()
                }
            }
        })
    }

    /// Whether `response` is signed, which also shows that the server signs.
    fn notes_signature(&self, response: &Response) -> bool {
        let signature = self.settings.dialect.signature;
        let is_signed = signature.is_some_and(|it| response.header(it.header).is_some());
        if is_signed {
            *self.signs.lock() = Some(true);
        }
        is_signed
    }

    fn signs(&self, request: &Request) -> Result<bool, Failure> {
        let known = *self.signs.lock();
        match known {
            Some(signs) => Ok(signs),
            // Skip the probe: the answer meets its proof, and if the probe failed we would throw
            // away an answer that the server gives only once.
            None if request.is_write() && !request.repeatable => Ok(false),
            None => self.probe(),
        }
    }

    /// Whether the server signs. Fails unless it is the server that answers.
    fn probe(&self) -> Result<bool, Failure> {
        let Some(signature) = self.settings.dialect.signature else { return Ok(false) };
        let answer =
            self.attempt(&self.request(Method::GET, signature.probe_path)).map_err(left_open)?;
        let is_own = self.notes_signature(&answer) || (signature.is_probe_answer)(&answer);
        if !is_own {
            return Err(foreign(&answer));
        }
        Ok(*self.signs.lock().get_or_insert(false))
    }
}

/// When a follow-up request fails, the outcome of the first one stays unknown.
fn left_open(failure: Failure) -> Failure {
    Failure { retry: Retry::Unsure, ..failure }
}

/// The failure for an answer that is not the server's. Its body is not shown: a page may repeat the
/// request, and an answer may hold secrets.
fn foreign(response: &Response) -> Failure {
    let kind = response.header("content-type").and_then(|it| it.split(';').next());
    let body = match kind {
        _ if response.body.is_empty() => "no body",
        Some("text/html") => "an HTML page",
        _ => "another body than the API defines",
    };
    Failure::new(ErrorKind::Foreign(format!("{}, with {body}", response.status)), Retry::Unsure)
}

fn refusal(request: &Request, response: &Response, retry: Retry) -> Failure {
    let text = match response.header("location") {
        Some(target) => format!("it redirects to {target}; use that address"),
        None => response.text().into_owned(),
    };
    let seconds = response.header("retry-after").and_then(|seconds| seconds.parse().ok());
    let text = request.with_advice(request.redact(text));
    let kind = ErrorKind::Status { status: response.status, text };
    Failure { retry_after: Duration::from_secs(seconds.unwrap_or(0)), ..Failure::new(kind, retry) }
}
