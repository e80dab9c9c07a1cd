//! One traffic query, from its start to its rows.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use flate2::read::MultiGzDecoder;
use palisade_http::{Backoff, Method, Proof};
use palisade_model::Json;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Client;

const LONGEST_QUERY: Duration = Duration::from_secs(30 * 60);
const LARGEST_RESULT_MIB: usize = 1024;
const GZIP: [u8; 2] = [0x1f, 0x8b];

#[derive(Deserialize)]
pub(crate) struct TrafficQuery {
    href: String,
    status: Option<String>,
    pub matches_count: Option<u64>,
    /// How many of the matches the PCE returns, after the row limit and the API key's scope.
    pub flows_count: Option<u64>,
    regions: Option<Vec<Region>>,
}

#[derive(Deserialize)]
struct Region {
    responded: Option<bool>,
}

impl TrafficQuery {
    pub fn lacks_a_region(&self) -> bool {
        self.regions.iter().flatten().any(|it| it.responded == Some(false))
    }
}

impl Client {
    /// Starts a query and waits for its end.
    pub(crate) fn query_traffic(&self, parameters: &Json) -> Result<TrafficQuery> {
        let start = self.request(Method::POST, &self.path("traffic_flows/async_queries"));
        let start = start.json(parameters).safe_to_repeat().proven_by(Proof::Member("href"));
        let href = self.send(start)?.json::<TrafficQuery>()?.href;
        for wait in Backoff::new(Duration::from_millis(100), Duration::from_secs(15), LONGEST_QUERY)
        {
            self.http.pause(wait, "for the PCE's traffic query")?;
            let query: TrafficQuery = self.send(self.request(Method::GET, &href))?.json()?;
            match query.status.as_deref().unwrap_or_default() {
                "completed" => return Ok(query),
                status if status == "failed" || status.starts_with("cancel") => {
                    bail!("the PCE's traffic query {href} ended as {status:?}")
                }
                _ => {}
            }
        }
        let minutes = LONGEST_QUERY.as_secs() / 60;
        bail!(
            "the PCE's traffic query {href} did not end within {minutes} minutes; shorten --since"
        )
    }

    pub(crate) fn download_traffic<T: DeserializeOwned>(
        &self,
        query: &TrafficQuery,
    ) -> Result<Vec<T>> {
        let request = self.request(Method::GET, &format!("{}/download", query.href));
        let request = request.header("accept", "application/json").proven_by(Proof::AnySuccess);
        let answer = self
            .send(request.timeout(LONGEST_QUERY).unsigned().max_answer_mib(LARGEST_RESULT_MIB))?;
        if !answer.body.starts_with(&GZIP) {
            return Ok(answer.json()?);
        }
        let unpacked =
            MultiGzDecoder::new(&answer.body[..]).take((LARGEST_RESULT_MIB as u64) << 20);
        serde_json::from_reader(std::io::BufReader::new(unpacked))
            .context("cannot read the PCE's flows")
    }

    /// Deletes a query's result from the PCE. Leaving it there does no harm, so a failure is
    /// ignored.
    pub(crate) fn discard_traffic(&self, query: &TrafficQuery) {
        _ = self.send(self.request(Method::DELETE, &query.href).proven_by(Proof::AnySuccess));
    }
}
