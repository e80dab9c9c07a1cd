//! Finding out what became of a create whose answer was lost.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use palisade_http::Response;
use palisade_model::Json;
use serde_json::json;

use super::Client;
use crate::fields::{items, text};
use crate::row::Row;
use crate::{Href, kind};

/// The `Date` header is cut to the second, and a proxy may pass a request on a little late.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

/// When a create was under way, by the PCE's clock. An object that looks the same, but was made
/// before or after, is someone else's.
#[derive(Clone, Debug)]
pub(crate) struct CreateWindow {
    opens: Timestamp,
    closes: Timestamp,
    /// For objects that have no `created_at`: the hrefs of the identical ones that existed before
    /// the create.
    look_alikes: Option<Vec<Href>>,
}

impl CreateWindow {
    /// The form in which the next run gets it, to look for the object again.
    pub fn to_clue(&self) -> Json {
        json!([self.opens.to_string(), self.closes.to_string(), self.look_alikes])
    }

    pub fn from_clue(clue: &Json) -> Result<Self> {
        let hrefs = || items(&clue[2]).iter().map(|href| Href::from(text(href))).collect();
        Ok(Self {
            opens: text(&clue[0]).parse()?,
            closes: text(&clue[1]).parse()?,
            look_alikes: if clue[2].is_array() { Some(hrefs()) } else { None },
        })
    }

    pub(super) fn noting_look_alikes(
        self,
        earlier: Option<&[Json]>,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Self {
        let look_alikes = earlier.map(|rows| {
            let alike = rows.iter().filter(|row| recognise(row));
            alike.map(Row::href).collect()
        });
        Self { look_alikes, ..self }
    }

    /// Whether this create made the row. `None` if there is no way to tell.
    fn saw_creation_of(&self, row: &Json) -> Option<bool> {
        match text(&row["created_at"]).parse::<Timestamp>() {
            Ok(created_at) => Some((self.opens..=self.closes).contains(&created_at)),
            Err(_) => Some(!self.look_alikes.as_ref()?.contains(&row.href())),
        }
    }
}

impl fmt::Display for CreateWindow {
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
    pub(super) fn window(&self, sent: Timestamp, ended: Timestamp) -> CreateWindow {
        let lead = *self.clock_lead.lock();
        let shifted = |time: Timestamp, by| time.saturating_add(by).unwrap_or(time);
        CreateWindow {
            opens: shifted(sent, lead),
            closes: shifted(ended, lead + SLACK),
            look_alikes: None,
        }
    }

    /// Call before a create. Some collections have no `created_at`, so only a list from before can
    /// tell a new row from an old one. A failed listing does not stop the create.
    pub(super) fn rows_before_create(&self, collection: &str) -> Option<Arc<Vec<Json>>> {
        let undated = [kind::BINDING, kind::CLUSTER, kind::SYSLOG, kind::TRAFFIC_FILTER];
        if !undated.iter().any(|kind| self.path(kind.collection) == collection) {
            return None;
        }
        let list = || Ok(self.list(collection, &[]).ok().map(Arc::new));
        self.earlier_rows.get_or_try_insert(collection, list).ok()?
    }

    /// The object that sending `body` created, if it did. `window` is called after the listing,
    /// whose answer tells the PCE's clock.
    pub(crate) fn find_created(
        &self,
        collection: &str,
        body: &Json,
        window: impl FnOnce() -> CreateWindow,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Option<Json>> {
        // Workloads are too many to list whole.
        let query = match body["name"].as_str() {
            Some(name) if collection == self.path(kind::WORKLOAD.collection) => {
                vec![("name", name)]
            }
            _ => Vec::new(),
        };
        let mut rows = self.list(collection, &query)?;
        let window = window();
        let mut created = self.created.lock();
        rows.retain(|row| {
            window.saw_creation_of(row) != Some(false)
                && !created.contains(&row.href())
                && recognise(row)
        });
        match rows.as_slice() {
            [] => Ok(None),
            [row] if window.saw_creation_of(row) == Some(true) => {
                created.insert(row.href());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_dated_by_its_creation_time_or_by_an_earlier_listing() {
        let clue = json!(["2026-01-01T00:00:00Z", "2026-01-01T00:00:05Z"]);
        let unlisted = CreateWindow::from_clue(&clue).unwrap();
        let listed =
            unlisted.clone().noting_look_alikes(Some(&[json!({"href": "old"})]), &|_| true);
        let listed = CreateWindow::from_clue(&listed.to_clue()).unwrap();
        for (window, row, expected) in [
            (&unlisted, json!({"created_at": "2026-01-01T00:00:03Z"}), Some(true)),
            (&listed, json!({"created_at": "2026-01-01T00:00:06Z"}), Some(false)),
            (&unlisted, json!({"href": "new"}), None),
            (&listed, json!({"href": "new"}), Some(true)),
            (&listed, json!({"href": "old"}), Some(false)),
        ] {
            assert_eq!(window.saw_creation_of(&row), expected, "{row}");
        }
    }
}
