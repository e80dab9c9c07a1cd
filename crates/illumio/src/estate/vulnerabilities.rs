use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Json, Model};
use serde_json::json;

use crate::fields::{FieldOptions, History, Identity, text};
use crate::kind::Kind;
use crate::{Client, Href, Object, Saved, kind};

/// The most that the PCE takes in one request.
const BATCH: usize = 1000;

/// Definitions of vulnerabilities, for reports to refer to. Others on the PCE are left alone, and
/// none is ever deleted.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct Vulnerabilities {
    /// A definition to create, or to overwrite if its `reference_id` exists.
    #[field(required)]
    pub vulnerability: Vec<Definition>,
    /// The path of the PCE's vulnerabilities.
    #[field(computed, api = "href")]
    pub id: Href,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Definition {
    /// The id that you give it, which ends its href.
    #[field(required, short, format = reference_id)]
    pub reference_id: String,
    #[field(flatten)]
    pub details: Details,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Details {
    /// The vulnerability's title in the web console.
    #[field(required, short)]
    pub name: String,
    /// Its severity, from 0 to 100.
    #[field(required, always, range = 0..=100)]
    pub score: i64,
    /// What the vulnerability is, in free text.
    #[field(always)]
    pub description: String,
    /// The CVE ids that it covers, such as `CVE-2021-44228`.
    #[field(always)]
    pub cve_ids: BTreeSet<String>,
}

/// The definition of a vulnerability.
#[derive(Clone, Debug, Default, Model)]
pub struct StoredVulnerability {
    #[field(flatten)]
    pub details: Details,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

pub(super) fn reference_id(text: &str) -> Result<String, String> {
    let is_segment = !text.contains('/') && !matches!(text, "." | "..");
    if is_segment {
        Ok(text.to_owned())
    } else {
        Err("ends an href, so it cannot hold `/` or be `.` or `..`".into())
    }
}

impl Object for Vulnerabilities {
    const TYPE: &str = "illumio-core_vulnerabilities";
    const KIND: &Kind = &kind::VULNERABILITIES;

    fn validate(&self, check: &mut Check) {
        let mut seen = BTreeSet::new();
        for (index, Definition { reference_id, .. }) in self.vulnerability.iter().enumerate() {
            if !seen.insert(reference_id) {
                check.error(
                    &format!("vulnerability.{index}.reference_id"),
                    format!("{reference_id:?} is defined twice."),
                );
            }
        }
    }

    /// Reads the definitions that the state names. An import names none, and gets them all.
    fn fetch(&self, pce: &Client, collection: &Href) -> Result<Option<Json>> {
        let hrefs: Vec<_> =
            self.vulnerability.iter().map(|it| collection.join(&it.reference_id)).collect();
        let mut rows = if hrefs.is_empty() {
            pce.list(collection, &[])?
        } else {
            let mut found = pce.fetch_all(&hrefs)?;
            hrefs.iter().filter_map(|href| found.remove(href)).collect()
        };
        for row in rows.iter_mut().filter_map(Json::as_object_mut) {
            let id = row.get("href").map(|href| Href::from(text(href)).id().to_owned());
            row.insert("reference_id".into(), id.into());
        }
        Ok(Some(json!({"href": collection, "vulnerability": rows})))
    }

    fn create(&self, pce: &Client) -> Result<Saved> {
        let collection = pce.collection(Self::KIND, "");
        for batch in self.vulnerability.chunks(BATCH) {
            pce.post_repeatable(&collection, &batch.iter().map(Model::to_api).collect())?;
        }
        Ok(Saved::At(collection))
    }

    fn update(&self, pce: &Client, _prior: &Self) -> Result<Saved> {
        self.create(pce)
    }
}
