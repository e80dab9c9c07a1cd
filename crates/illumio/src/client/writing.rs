//! Requests that change the PCE, and what proves that they did.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use anyhow::{Error, Result, ensure};
use jiff::Timestamp;
use palisade_http::{Method, Proof, Request, Response};
use palisade_model::Json;

use super::Client;
use super::errors::{Failure, Refusal, explain, may_have_landed};
use crate::Href;
use crate::fields::items;
use crate::row::Row;

/// What a write gives back.
pub enum Saved {
    /// The object, as the PCE now holds it.
    Whole(Json),
    /// Its href, from which it has yet to be read.
    At(Href),
}

/// The answers that prove a write. A PUT gives 204 and a POST 201, but bulk requests and queries
/// give 200, with a list of rows or with a pairing key.
const WRITTEN: Proof = Proof::Judged(|answer| match answer.status {
    200 => {
        answer.json::<Vec<Json>>().is_ok()
            || ["href", "activation_code"].iter().any(|key| Proof::Member(key).is_met_by(answer))
    }
    201 | 204 => answer.body.is_empty() || Proof::Json.is_met_by(answer),
    _ => false,
});

impl Client {
    /// Returns the answer's body, which is usually null.
    pub fn put(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::PUT, href).json(body))
    }

    /// Succeeds if the object is already gone.
    pub fn delete(&self, href: &str) -> Result<()> {
        match self.send(self.write(Method::DELETE, href)) {
            Err(failure) if failure.error.is_not_found() => self.confirm_organization(href),
            Err(failure) if failure.refusal == Some(Refusal::AlreadyDeleted) => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    /// A PUT that is not safe to send twice.
    pub(super) fn put_once(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::PUT, href).json(body).at_most_once())
    }

    /// A POST that must take effect only once. When its answer is lost, `find` looks for its
    /// result; if there is none, it is sent again.
    pub(crate) fn post(
        &self,
        href: &str,
        body: &Json,
        find: &dyn Fn() -> Result<Option<Json>>,
    ) -> Result<Json> {
        let request = self.write(Method::POST, href).json(body);
        self.http.create_once(|| json_of(&self.send_patiently(&request)?), find).map_err(explained)
    }

    /// A POST that does no harm when it is sent twice.
    pub(crate) fn post_repeatable(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::POST, href).json(body).safe_to_repeat())
    }

    /// A POST that changes nothing which this process reads, and does no harm when it is sent twice.
    pub(crate) fn ask(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(
            self.request(Method::POST, href).json(body).safe_to_repeat().proven_by(WRITTEN),
        )
    }

    /// Creates one object, exactly once. `recognise` tells whether an object is the one asked for.
    pub(crate) fn create(
        &self,
        collection: &str,
        body: &Json,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Saved> {
        let earlier = self.rows_before_create(collection);
        let earlier = earlier.as_deref().map(Vec::as_slice);
        let (sent, ended) = (Timestamp::now(), Cell::new(Timestamp::now()));
        let window = || self.window(sent, ended.get()).noting_look_alikes(earlier, recognise);
        let request = self.write(Method::POST, collection).json(body);
        let create = || {
            let outcome = self.send_patiently(&request);
            ended.set(Timestamp::now());
            json_of(&outcome?)
        };
        let find = || self.find_created(collection, body, window, recognise);
        let answer = self.http.create_once(create, find).map_err(explained).map_err(|error| {
            if may_have_landed(&error) { error.context(window()) } else { error }
        })?;
        // Where the PCE takes a list, it answers with a row that has little more than the href.
        let row = items(&answer).first().unwrap_or(&answer);
        let href = row.href();
        ensure!(!href.is_empty(), "the PCE's answer names no new object. {}", explain(row));
        self.created.lock().insert(href.clone());
        Ok(if answer.is_array() { Saved::At(href) } else { Saved::Whole(answer) })
    }

    /// Creates an object whose href the caller chooses.
    pub(crate) fn create_at(&self, href: &str, body: &Json) -> Result<Saved> {
        let sent = Timestamp::now();
        match self.put(href, body) {
            Ok(_) => Ok(Saved::At(href.into())),
            Err(error) if may_have_landed(&error) => {
                Err(error.context(self.window(sent, Timestamp::now())))
            }
            Err(error) => Err(error),
        }
    }

    /// From now on, a read shows what the PCE holds at that moment.
    pub(crate) fn stop_reading_ahead(&self) {
        self.has_written.store(true, Ordering::Relaxed);
    }

    fn write(&self, method: Method, href: &str) -> Request<'_> {
        self.stop_reading_ahead();
        let proof = if method == Method::DELETE { Proof::Empty(204) } else { WRITTEN };
        self.request(method, href).proven_by(proof)
    }

    fn exchange(&self, request: Request) -> Result<Json> {
        Ok(json_of(&self.send(request)?)?)
    }
}

/// Adds the PCE's message and our advice to a refusal. An error whose outcome is unknown is
/// unchanged.
fn explained(error: Error) -> Error {
    match error.downcast_ref::<palisade_http::Error>() {
        Some(refusal) if !refusal.may_have_landed => Failure::new(refusal.clone()).into(),
        _ => error,
    }
}

fn json_of(answer: &Response) -> palisade_http::Result<Json> {
    if answer.body.trim_ascii().is_empty() {
        return Ok(Json::Null);
    }
    answer.json().map_err(|error| palisade_http::Error { may_have_landed: true, ..error })
}
