//! One request.

use std::time::Duration;

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::grace::OnInterrupt;
use crate::settings::header;
use crate::{Call, Client, Error, Method, Proof, Response, Result};

const SEGMENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'*');
const MAX_ERROR_CHARACTERS: usize = 2000;
/// A shorter secret is not hidden in errors, since hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 8;
const MAX_ANSWER_MIB: usize = 256;

#[derive(Clone)]
#[must_use]
pub struct Request<'a> {
    client: &'a Client,
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    headers: HeaderMap,
    body: Option<Bytes>,
    secrets: Vec<String>,
    fault: Option<String>,
    tolerated: Option<u16>,
    proof: Option<Proof>,
    pub(crate) is_signed: bool,
    pub(crate) max_answer_mib: usize,
    pub(crate) timeout: Duration,
    pub(crate) retry_for: Duration,
    pub(crate) repeatable: bool,
    pub(crate) on_interrupt: OnInterrupt,
}

impl<'a> Request<'a> {
    pub(crate) fn new(client: &'a Client, method: Method, path: &str) -> Self {
        let credentials = client.settings.basic_auth.iter().chain(&client.settings.headers);
        Self {
            client,
            repeatable: method.is_idempotent(),
            proof: method.is_safe().then_some(Proof::Json),
            method,
            path: format!("{}{path}", client.base_url.path().trim_end_matches('/')),
            query: Vec::new(),
            headers: client.headers.clone(),
            body: None,
            secrets: credentials.map(|(_, secret)| secret.clone()).collect(),
            fault: None,
            tolerated: None,
            timeout: client.settings.timeout,
            retry_for: client.settings.retry_for,
            is_signed: true,
            max_answer_mib: MAX_ANSWER_MIB,
            on_interrupt: OnInterrupt::Stop,
        }
    }

    /// Appends `/` and `text`, escaped so that it stays one segment.
    pub fn segment(mut self, text: &str) -> Self {
        if matches!(text, "." | "..") {
            self.fault = Some(format!("the name {text:?} cannot be part of a URL"));
        }
        self.path.push('/');
        self.path.extend(utf8_percent_encode(text, SEGMENT));
        self
    }

    /// Appends a path of several segments, such as a key.
    pub fn segments(self, path: &str) -> Self {
        path.split('/').fold(self, Self::segment)
    }

    /// Adds a parameter, which may repeat.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    /// Sets a parameter in place of any earlier one, unless `value` is empty.
    pub fn query_if_set(mut self, name: &str, value: &str) -> Self {
        if value.is_empty() {
            return self;
        }
        self.query.retain(|(earlier, _)| earlier != name);
        self.query(name, value)
    }

    pub fn without_query(mut self, name: &str) -> Self {
        self.query.retain(|(earlier, _)| earlier != name);
        self
    }

    /// Sets a header in place of any earlier one.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match header(name, value) {
            Ok((name, value)) => drop(self.headers.insert(name, value)),
            Err(fault) => self.fault = Some(fault),
        }
        self
    }

    pub fn json(mut self, body: &(impl Serialize + ?Sized)) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) => self.body = Some(body.into()),
            Err(fault) => self.fault = Some(fault.to_string()),
        }
        self.header("content-type", "application/json")
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Hides `secret` if the server repeats it in an error.
    pub fn secret(mut self, secret: &str) -> Self {
        self.secrets.push(secret.to_owned());
        self
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Gives up on passing failures sooner than the client would.
    pub fn retry_for(self, budget: Duration) -> Self {
        Self { retry_for: budget.min(self.retry_for), ..self }
    }

    /// Sends it again even if it may have taken effect. That is the default for every method but
    /// `POST` and `PATCH`.
    pub fn safe_to_repeat(self) -> Self {
        Self { repeatable: true, ..self }
    }

    /// Never sends it again once it may have taken effect. See [`Client::create_once`].
    pub fn at_most_once(self) -> Self {
        Self { repeatable: false, ..self }
    }

    /// Sent also after Ctrl-C, briefly: for clean-up, such as logging out.
    pub fn despite_interrupt(self) -> Self {
        Self { on_interrupt: OnInterrupt::SendBriefly, ..self }
    }

    /// Once it is sent, Ctrl-C does not cut it short: for an answer that is given only once.
    pub fn irreplaceable(self) -> Self {
        Self { on_interrupt: OnInterrupt::AwaitAnswer, ..self }
    }

    /// Names the answer that means success. A write is not sent without one.
    pub fn proven_by(self, proof: Proof) -> Self {
        Self { proof: Some(proof), ..self }
    }

    /// For an endpoint whose answers lack the server's [`crate::Signature`].
    pub fn unsigned(self) -> Self {
        Self { is_signed: false, ..self }
    }

    /// Takes a larger answer than the usual 256 MiB.
    pub fn max_answer_mib(self, max_answer_mib: usize) -> Self {
        Self { max_answer_mib, ..self }
    }

    /// Takes a JSON object with this status as an answer, for an endpoint that reports that way.
    pub fn tolerate(self, status: u16) -> Self {
        Self { tolerated: Some(status), ..self }
    }

    /// Succeeds only on an answer that is the server's, and that meets the request's [`Proof`].
    pub fn send(&self) -> Result<Response> {
        if self.proof.is_none() {
            let bug = "Palisade hit a bug of its own (a write names no proof). Please report it.";
            return Err(Error::invalid(&self.action(), bug));
        }
        match &self.fault {
            Some(fault) => Err(Error::invalid(&self.action(), fault)),
            None => self.client.send(self),
        }
    }

    pub fn fetch<T: DeserializeOwned>(&self) -> Result<T> {
        self.send()?.json()
    }

    /// Like [`Self::fetch`], with `None` for the server's own word that there is no such object.
    pub fn find<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        match self.send() {
            Err(error) if error.is_not_found() => Ok(None),
            outcome => outcome?.json().map(Some),
        }
    }

    /// Equal for requests that ask for the same thing, for [`crate::ReadAhead`].
    pub fn cache_key(&self) -> String {
        format!("{} {:?}", self.path, self.query.iter().collect::<std::collections::BTreeSet<_>>())
    }

    pub(crate) fn is_answered_by(&self, response: &Response) -> bool {
        let is_tolerated =
            self.tolerated == Some(response.status) && response.body.starts_with(b"{");
        (response.status < 300 || is_tolerated)
            && self.proof.is_some_and(|it| it.is_met_by(response))
    }

    /// A read of the same address.
    pub(crate) fn as_read(&self) -> Self {
        Self { method: Method::GET, body: None, ..self.clone() }
    }

    /// The action with its parameters, for the log.
    pub(crate) fn line(&self) -> String {
        let mut line = self.action();
        for (index, (name, value)) in self.query.iter().enumerate() {
            line += &format!("{}{name}={value}", if index == 0 { '?' } else { '&' });
        }
        self.redact(line)
    }

    /// The server's refusal, with what the dialect has to add.
    pub(crate) fn with_advice(&self, refusal: String) -> String {
        let body = self.body.as_deref().unwrap_or_default();
        let call = Call { is_write: self.is_write(), path: &self.path, query: &self.query, body };
        match (self.client.settings.dialect.advise)(call, &refusal) {
            Some(advice) => {
                format!("{}. {}", refusal.trim_end().trim_end_matches('.'), self.redact(advice))
            }
            None => refusal,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        !self.method.is_safe()
    }

    pub(crate) fn action(&self) -> String {
        let server = match &self.client.settings.unix_socket {
            Some(socket) => format!("unix://{} ", socket.display()),
            None => self.client.base_url.origin().ascii_serialization(),
        };
        self.redact(format!("{} {server}{}", self.method, self.path))
    }

    pub(crate) fn redact(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        let text = secrets.fold(text, |text, secret| text.replace(secret, "<secret>"));
        text.chars().take(MAX_ERROR_CHARACTERS).collect()
    }

    pub(crate) fn build(&self) -> reqwest::RequestBuilder {
        let mut url: Url = self.client.base_url.clone();
        url.set_path(&self.path);
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        let mut request = self.client.pool.request(self.method.clone(), url).timeout(self.timeout);
        if let Some((user, password)) = &self.client.settings.basic_auth {
            request = request.basic_auth(user, Some(password));
        }
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        request.headers(self.headers.clone())
    }
}
