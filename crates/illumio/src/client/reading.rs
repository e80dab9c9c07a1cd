//! Single objects and whole collections.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use palisade_http::{Backoff, Method, Proof, Request, Response};
use palisade_model::Json;
use serde::de::DeserializeOwned;

use super::Client;
use crate::Href;
use crate::fields::text;
use crate::row::Row;

/// A plain list stops at this many rows, and does not say so.
pub(crate) const PAGE: usize = 500;
/// Reading ahead in a larger collection would cost more than it saves.
pub(super) const LARGEST_READ_AHEAD: usize = 25_000;
/// Listing a collection takes up to about this many requests.
const LIST_COST: usize = 5;
const LARGEST_JOB_MIB: usize = 1024;
const LONGEST_JOB: Duration = Duration::from_secs(20 * 60);

pub type Query<'a> = &'a [(&'a str, &'a str)];

impl Client {
    /// The object as it is now; `None` only if the PCE says that there is none.
    pub fn fetch(&self, href: &str) -> Result<Option<Json>> {
        match self.send(self.request(Method::GET, href)) {
            Err(failure) if failure.error.is_not_found() => {
                self.confirm_organization(href).map(|()| None)
            }
            answer => Ok(Some(answer?.json()?)),
        }
    }

    /// Like [`Client::fetch`], but a run that only reads may be served from a list of the collection.
    pub fn read(&self, href: &str) -> Result<Option<Json>> {
        if self.has_written.load(Ordering::Relaxed) {
            self.fetch(href)
        } else {
            self.read_unchanging(href)
        }
    }

    /// Like [`Client::read`], for what no write can change, such as a label's key.
    pub(crate) fn read_unchanging(&self, href: &str) -> Result<Option<Json>> {
        let collection = Href::from(href).unit().collection();
        let listed = self.read_ahead.get(&collection, href, || {
            let mut rows = self.list_at_most::<Json>(&collection, &[], LARGEST_READ_AHEAD)?;
            let rules: Vec<_> = rows.iter().flat_map(Row::rules).cloned().collect();
            rows.extend(rules);
            anyhow::Ok(rows.into_iter().map(|row| (row.href().into(), row)).collect())
        });
        listed.map_or_else(|| self.fetch(href), |object| Ok(Some(object)))
    }

    /// Reads these objects afresh, in few requests. Those that do not exist are left out.
    pub(crate) fn fetch_all(&self, hrefs: &[Href]) -> Result<BTreeMap<Href, Json>> {
        let mut collections = BTreeMap::<_, Vec<_>>::new();
        for href in hrefs {
            collections.entry(href.collection()).or_default().push(href);
        }
        let mut found = BTreeMap::new();
        for (collection, hrefs) in collections {
            let mut listed = BTreeMap::new();
            if hrefs.len() > LIST_COST {
                listed = by_href(self.list(&collection, &[])?);
            }
            for href in hrefs {
                let object = match listed.remove(href) {
                    Some(row) => Some(row),
                    None => self.fetch(href)?,
                };
                if let Some(object) = object {
                    found.insert(href.clone(), object);
                }
            }
        }
        Ok(found)
    }

    /// Every row, however many there are.
    pub fn list(&self, collection: &str, query: Query) -> Result<Vec<Json>> {
        self.list_at_most(collection, query, usize::MAX)
    }

    /// [`Self::list`], into a shape that keeps only what is needed of each row.
    pub(crate) fn list_as<T: DeserializeOwned>(&self, collection: &str) -> Result<Vec<T>> {
        self.list_at_most(collection, &[], usize::MAX)
    }

    /// Lists a collection with one request, which returns at most [`PAGE`] rows.
    pub(crate) fn first_page(&self, collection: &str, query: Query) -> Result<Vec<Json>> {
        Ok(self.send(self.listing(collection, query))?.json()?)
    }

    /// Lists a whole collection. If it has more than `most` rows, returns only the first page.
    pub(super) fn list_at_most<T: DeserializeOwned>(
        &self,
        collection: &str,
        query: Query,
        most: usize,
    ) -> Result<Vec<T>> {
        let answer = self.send(self.listing(collection, query))?;
        let rows: Vec<T> = answer.json()?;
        let count = |header| answer.header(header).and_then(|count| count.parse::<usize>().ok());
        let total = count("x-matched-count").or(count("x-total-count"));
        let may_be_cut = rows.len() == PAGE;
        if !may_be_cut || total.is_some_and(|total| total > most) {
            return Ok(rows);
        }
        let accepted = self.send(
            self.listing(collection, query)
                .header("prefer", "respond-async")
                .proven_by(Proof::AnySuccess),
        )?;
        if accepted.status != 202 {
            bail!("the PCE did not start a job to list more than {PAGE} rows of {collection}");
        }
        let file = self
            .await_job(&accepted)
            .with_context(|| format!("cannot list all of {collection}"))?;
        Ok(self
            .send(
                self.request(Method::GET, &file)
                    .timeout(LONGEST_JOB)
                    .unsigned()
                    .max_answer_mib(LARGEST_JOB_MIB),
            )?
            .json()?)
    }

    fn listing(&self, collection: &str, query: Query) -> Request<'_> {
        let mut request = self.request(Method::GET, collection);
        for (name, value) in query {
            request = request.query(name, value);
        }
        request
    }

    /// Returns the href of the job's result.
    fn await_job(&self, accepted: &Response) -> Result<String> {
        let job = own_href(accepted.header("location").unwrap_or_default())?;
        let advised =
            accepted.header("retry-after").and_then(|seconds| seconds.parse().ok()).unwrap_or(1);
        let first = Duration::from_secs(advised.min(10));
        let later = Backoff::new(
            first.max(Duration::from_millis(250)),
            Duration::from_secs(15),
            LONGEST_JOB,
        );
        for wait in [first].into_iter().chain(later) {
            self.http.pause(wait, "for the PCE's job")?;
            let state = self.fetch(job)?.context("the PCE has lost the job")?;
            match text(&state["status"]) {
                "done" => return Ok(own_href(text(&state["result"]["href"]))?.to_owned()),
                "failed" => bail!("the PCE's job {job} failed: {}", state["result"]),
                _ => {}
            }
        }
        bail!("the PCE's job {job} did not end within {} minutes", LONGEST_JOB.as_secs() / 60)
    }

    /// Checks that the server is a PCE with the organization of `href`. Otherwise a 404 from a
    /// proxy, or from the wrong server, would be taken for a deleted object.
    pub(super) fn confirm_organization(&self, href: &str) -> Result<()> {
        let organization = href.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        self.organizations.get_or_try_insert(&organization, || {
            self.first_page(&format!("{organization}/labels"), &[("max_results", "1")]).map(drop).with_context(|| {
                format!("the server does not answer as a PCE with the organization {organization}; check `pce_host` and `org_id`")
            })
        })
    }
}

pub(super) fn by_href(rows: Vec<Json>) -> BTreeMap<Href, Json> {
    rows.into_iter().map(|row| (row.href(), row)).collect()
}

/// The href in a link from the PCE. Its host is dropped, so that the API key is never sent elsewhere.
fn own_href(link: &str) -> Result<&str> {
    link.find("/orgs/")
        .and_then(|start| link.get(start..))
        .context("the PCE's answer does not say where the job or its result is")
}
