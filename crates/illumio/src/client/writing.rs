//! Writes, and finding out what became of one whose answer was lost.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use palisade_http::{Method, Request, Response};
use palisade_model::Json;

use super::Client;
use super::errors::{Failure, explain};
use crate::fields::{items, text};
use crate::href;
use crate::object::Written;

impl Client {
    /// Returns the answer's body, which is usually null.
    pub fn put(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::PUT, href).json(body))
    }

    /// Succeeds if the object is already gone.
    pub fn delete(&self, href: &str) -> Result<()> {
        match self.send(self.write(Method::DELETE, href)) {
            Err(Failure(error)) if error.is_not_found() => self.confirm_organization(href),
            Err(failure) if failure.token().ends_with("_already_deleted") => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    /// A PUT that is not safe to send twice.
    pub(super) fn put_once(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::PUT, href).json(body).repeatable(false))
    }

    /// A POST that must take effect only once. When its answer is lost, `find` stands in for it,
    /// or says that it has to be sent again.
    pub(crate) fn post(
        &self,
        href: &str,
        body: &Json,
        find: &dyn Fn() -> Result<Option<Json>>,
    ) -> Result<Json> {
        let request = self.write(Method::POST, href).json(body);
        let outcome = self.http.create_once(|| json_of(&self.send_patiently(&request)?), find);
        outcome.map_err(|error| {
            error.downcast().map_or_else(|other| other, |error| Failure(error).into())
        })
    }

    /// A POST that does no harm when it is sent twice.
    pub(crate) fn post_repeatable(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.write(Method::POST, href).json(body).repeatable(true))
    }

    /// A POST that changes nothing which this process reads, and does no harm when it is sent twice.
    pub(crate) fn ask(&self, href: &str, body: &Json) -> Result<Json> {
        self.exchange(self.request(Method::POST, href).json(body).repeatable(true))
    }

    /// Creates one object, exactly once. `recognise` tells whether an object is the one asked for.
    pub(crate) fn create(
        &self,
        collection: &str,
        body: &Json,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Written> {
        let sent = Instant::now();
        let answer =
            self.post(collection, body, &|| self.find_created(collection, body, sent, recognise))?;
        // Where the PCE takes a list, it answers with a row that has little more than the href.
        let row = items(&answer).first().unwrap_or(&answer);
        let href = row["href"]
            .as_str()
            .ok_or_else(|| anyhow!("the PCE's answer names no new object. {}", explain(row)))?;
        self.created.lock().insert(href.to_owned());
        Ok(if answer.is_array() { Written::At(href.to_owned()) } else { Written::Whole(answer) })
    }

    /// The object that a request first sent at `sent` created, if it did. An older one that looks
    /// the same is someone else's.
    pub(super) fn find_created(
        &self,
        collection: &str,
        body: &Json,
        sent: Instant,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Option<Json>> {
        let unsure = || {
            format!("the answer to creating an object in {collection} was lost, and it may exist")
        };
        let probe =
            self.send(self.request(Method::GET, "/product_version")).with_context(unsure)?;
        let now = probe
            .header("date")
            .and_then(|date| jiff::fmt::rfc2822::parse(date).ok())
            .map_or_else(Timestamp::now, |now| now.timestamp());
        let earliest = now.checked_sub(sent.elapsed())?;

        let name = body["name"]
            .as_str()
            .filter(|_| href::id(collection) == "workloads")
            .map(|name| ("name", name));
        let mut rows = self.list(collection, name.as_slice()).with_context(unsure)?;
        let created_at = |row: &Json| text(&row["created_at"]).parse::<Timestamp>().ok();
        let mut created = self.created.lock();
        rows.retain(|row| {
            created_at(row).is_none_or(|at| at >= earliest)
                && !created.contains(text(&row["href"]))
                && recognise(row)
        });
        match rows.as_slice() {
            [] => Ok(None),
            [row] if created_at(row).is_some() => {
                created.insert(text(&row["href"]).to_owned());
                Ok(rows.pop())
            }
            _ => {
                let hrefs: Vec<_> = rows.iter().map(|row| text(&row["href"])).collect();
                bail!(
                    "{} as {}. Import that if it is yours, or delete it",
                    unsure(),
                    hrefs.join(" or ")
                )
            }
        }
    }

    fn write(&self, method: Method, href: &str) -> Request<'_> {
        self.has_written.store(true, Ordering::Relaxed);
        self.request(method, href)
    }

    fn exchange(&self, request: Request) -> Result<Json> {
        Ok(json_of(&self.send(request)?)?)
    }
}

fn json_of(answer: &Response) -> palisade_http::Result<Json> {
    if answer.body.trim_ascii().is_empty() {
        return Ok(Json::Null);
    }
    answer.json().map_err(|error| palisade_http::Error { may_have_landed: true, ..error })
}
