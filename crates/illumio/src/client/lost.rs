//! Finding out what became of a create whose answer was lost.

use std::fmt;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use palisade_http::Response;
use palisade_model::Json;
use serde_json::json;

use super::Client;
use crate::fields::text;
use crate::href;

/// The `Date` header is cut to the second, and a proxy may pass a request on a little late.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

/// When a create was under way, by the PCE's clock. An object that looks the same, but was made
/// before or after, is someone else's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    opens: Timestamp,
    closes: Timestamp,
}

impl Window {
    pub fn to_clue(self) -> Json {
        json!([self.opens.to_string(), self.closes.to_string()])
    }

    pub fn from_clue(clue: &Json) -> Result<Self> {
        Ok(Self { opens: text(&clue[0]).parse()?, closes: text(&clue[1]).parse()? })
    }
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the object may exist, and the next run looks for it")
    }
}

impl Client {
    pub(super) fn note_clock(&self, answer: &Response) {
        if let Some(date) = answer.header("date").and_then(|it| jiff::fmt::rfc2822::parse(it).ok())
        {
            *self.clock_lead.lock() = date.timestamp().duration_since(Timestamp::now());
        }
    }

    /// The window of a create that was under way between these times on our clock.
    pub(super) fn window(&self, sent: Timestamp, ended: Timestamp) -> Window {
        let lead = *self.clock_lead.lock();
        let shifted = |time: Timestamp, by| time.saturating_add(by).unwrap_or(time);
        Window { opens: shifted(sent, lead), closes: shifted(ended, lead + SLACK) }
    }

    /// The object that sending `body` created, if it did. `window` is asked once the PCE has
    /// answered, and so shown its clock.
    pub(crate) fn find_created(
        &self,
        collection: &str,
        body: &Json,
        window: impl FnOnce() -> Window,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Option<Json>> {
        let is_large = href::id(collection) == "workloads";
        let name = body["name"].as_str().filter(|_| is_large).map(|name| ("name", name));
        let mut rows = self.list(collection, name.as_slice())?;
        let Window { opens, closes } = window();
        let created_at = |row: &Json| text(&row["created_at"]).parse::<Timestamp>().ok();
        let mut created = self.created.lock();
        rows.retain(|row| {
            created_at(row).is_none_or(|at| (opens..=closes).contains(&at))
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
                    "the answer to a create was lost, and it may exist as {}. Take this resource \
                     out of the state; then import that if it is yours",
                    hrefs.join(" or ")
                )
            }
        }
    }
}
