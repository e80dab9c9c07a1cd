//! The connection pool, and the loop that sends one request until it is answered.

use std::error::Error as _;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use tokio::runtime::Runtime;
use url::Url;

use crate::pace::{Pace, RateLimit};
use crate::retry::Outage;
use crate::{
    Backoff, Error, ErrorKind, Interrupt, Method, Request, Response, Result, Tls, Verdict,
};

/// After Ctrl-C, a write in flight gets this long to be answered, so that its result is recorded.
const WRITE_GRACE: Duration = Duration::from_millis(1200);
/// A wrong address should not take the whole retry budget to show.
const UNREACHABLE_BUDGET: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Settings {
    /// Scheme, host and any path prefix.
    pub base_url: String,
    pub unix_socket: Option<PathBuf>,
    /// Sent with every request. Names may repeat.
    pub headers: Vec<(String, String)>,
    pub basic_auth: Option<(String, String)>,
    /// In place of the proxy that the environment names; it may hold credentials.
    pub proxy_url: Option<String>,
    pub tls: Tls,
    /// For one attempt.
    pub timeout: Duration,
    /// No further attempt starts after this long.
    pub retry_for: Duration,
    /// Attempts wait their turn so as to stay within it.
    pub rate_limit: Option<RateLimit>,
    /// Judges a status and body that are not a success.
    pub judge: fn(u16, &str) -> Verdict,
    /// A path that this kind of server always answers with JSON. A proxy or a wrong address also
    /// says 404, so one counts as absence only while this path answers.
    pub landmark: Option<&'static str>,
    /// A header that only this kind of server sends, which spares asking for the landmark.
    pub signature: Option<&'static str>,
}

impl Settings {
    pub fn new(base_url: impl Into<String>) -> Self {
        Self {
            base_url: base_url.into(),
            unix_socket: None,
            headers: Vec::new(),
            basic_auth: None,
            proxy_url: None,
            tls: Tls::default(),
            timeout: Duration::from_secs(30),
            retry_for: Duration::from_secs(30),
            rate_limit: None,
            judge: |status, _| Verdict::of_status(status),
            landmark: None,
            signature: None,
        }
    }
}

pub struct Client {
    pub(crate) base_url: Url,
    pub(crate) pool: reqwest::Client,
    pub(crate) settings: Settings,
    pub(crate) headers: HeaderMap,
    runtime: Runtime,
    interrupt: Interrupt,
    outage: Outage,
    pace: Pace,
}

impl Client {
    pub fn new(mut settings: Settings, interrupt: Interrupt) -> Result<Self> {
        let fault =
            |cause: &dyn std::fmt::Display| Error::invalid("cannot set up the connection", cause);
        let mut base_url = Url::parse(&settings.base_url)
            .map_err(|error| fault(&format!("the server's address is not valid: {error}")))?;
        if let Some(credentials) = take_credentials(&mut base_url) {
            settings.basic_auth.get_or_insert(credentials);
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &settings.headers {
            let (name, value) = header(name, value).map_err(|cause| fault(&cause))?;
            headers.append(name, value);
        }
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("palisade/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the token to another host.
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(settings.tls.config(base_url.scheme() == "https")?);
        if let Some(url) = &settings.proxy_url {
            let proxy =
                reqwest::Proxy::all(url).map_err(|_| fault(&"the proxy URL is not valid"))?;
            builder = builder.proxy(proxy);
        } else if is_loopback(&base_url) {
            builder = builder.no_proxy();
        }
        if let Some(path) = &settings.unix_socket {
            builder = through_socket(builder, path)
                .ok_or_else(|| fault(&"unix:// needs a Unix system"))?;
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            base_url,
            pool: builder.build().map_err(|error| fault(&error))?,
            settings,
            headers,
            runtime: runtime.map_err(|error| fault(&error))?,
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
                Err(error) if error.is_interrupted() => return Err(error.into()),
                Err(error) => error,
            };
            // A refusal as a duplicate may be on account of an earlier attempt that landed late.
            unsure |= error.may_have_landed;
            if unsure && let Some(found) = find()? {
                return Ok(found);
            }
            match backoff.next().filter(|_| error.may_have_landed) {
                Some(wait) => self.pause(wait).map_err(|_| error)?,
                None => return Err(error.into()),
            }
        }
    }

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
        let interruptible = request.interruptible;
        if interruptible && self.interrupt.is_cancelled() {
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
            if request.is_write() || !interruptible {
                tokio::time::sleep(WRITE_GRACE).await;
            }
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

/// The error never shows the value, which may be a token.
pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let key = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a header name"))?;
    let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
        format!("the value for the header {name} holds a line break or control character")
    })?;
    value.set_sensitive(true);
    Ok((key, value))
}

/// Errors show the address, so a password cannot stay in it.
fn take_credentials(url: &mut Url) -> Option<(String, String)> {
    let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into();
    let user = Some(url.username()).filter(|user| !user.is_empty())?;
    let credentials = (decode(user), decode(url.password().unwrap_or_default()));
    url.set_password(None).and(url.set_username("")).ok().and(Some(credentials))
}

/// Go's clients never send these through `HTTP_PROXY`, and users rely on that.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    }
}

#[cfg(unix)]
fn through_socket(
    builder: reqwest::ClientBuilder,
    path: &std::path::Path,
) -> Option<reqwest::ClientBuilder> {
    Some(builder.unix_socket(path))
}

#[cfg(not(unix))]
fn through_socket(
    _: reqwest::ClientBuilder,
    _: &std::path::Path,
) -> Option<reqwest::ClientBuilder> {
    None
}
