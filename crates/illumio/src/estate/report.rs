use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Json, Model, format};
use palisade_plugin::already_exists;

use crate::fields::{self, FieldOptions, History, Identity, PORTS};
use crate::kind::{self, Kind};
use crate::object::overlay;
use crate::references::Reference;
use crate::{Client, Href, Object, Port, Protocol, Saved};

/// The findings of one vulnerability scan.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct Report {
    /// The id that you give it, which ends its href.
    #[field(required, replace, local, short, format = super::vulnerabilities::reference_id)]
    pub reference_id: String,
    /// The report's name in the web console.
    #[field(required, short)]
    pub name: String,
    /// The kind of scanner that made it, such as `qualys`.
    #[field(required)]
    pub report_type: String,
    /// Whether it replaces all earlier findings for the scanned addresses.
    #[field(default = false, always)]
    pub authoritative: bool,
    /// When the scanner exported it. It cannot be unset.
    #[field(optional, computed, format = format::timestamp)]
    pub exported_at: String,
    /// The addresses that were scanned.
    #[field(always, format = fields::address)]
    pub scanned_ips: BTreeSet<String>,
    /// One finding. The PCE does not give these back, so changes made elsewhere are not seen.
    #[field(set, always)]
    pub detected_vulnerabilities: Vec<Detection>,
    /// How many findings the PCE holds.
    #[field(volatile)]
    pub num_vulnerabilities: i64,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Detection {
    /// The definition of what was found, as `illumio-core_vulnerabilities` makes it.
    #[field(required)]
    pub vulnerability: Option<Reference>,
    /// The workload on which it was found.
    #[field(required)]
    pub workload: Option<Reference>,
    /// The address at which it was found.
    #[field(required, format = fields::address)]
    pub ip_address: String,
    /// The port on which it was found, if it is tied to one.
    #[field(numeral, range = PORTS)]
    pub port: Port,
    /// The IANA protocol number of that port, such as 6 for TCP.
    #[field(numeral, range = -1..=255)]
    pub proto: Protocol,
    /// Whether the workload still has it (`active`) or not (`fixed`).
    #[field(default = "active", one_of = &["active", "fixed"])]
    pub state: String,
    /// The scanner's own id for the finding.
    pub external_data_reference: String,
}

impl Object for Report {
    const TYPE: &str = "illumio-core_vulnerability_report";
    const KIND: &Kind = &kind::REPORT;

    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let fresh = overlay(self, answer)?;
        let reference_id = fresh.identity.href.id().to_owned();
        Ok(Self {
            reference_id,
            detected_vulnerabilities: self.detected_vulnerabilities.clone(),
            ..fresh
        })
    }

    /// A report is created by PUT, which would overwrite someone else's, so look for one first.
    fn create(&self, pce: &Client) -> Result<Saved> {
        let href = self.location(pce);
        if pce.fetch(&href)?.is_some() {
            return Err(already_exists(
                &format!("the report {:?}", self.reference_id),
                Self::TYPE,
                &href,
            ));
        }
        pce.create_at(&href, &self.to_api())
    }

    /// The PCE has no partial update of a report, so all of it is sent.
    fn update(&self, pce: &Client, _prior: &Self) -> Result<Saved> {
        let href = self.location(pce);
        pce.put(&href, &self.to_api()).map(|_| Saved::At(href))
    }
}

impl Report {
    fn location(&self, pce: &Client) -> Href {
        pce.collection(Self::KIND, "").join(&self.reference_id)
    }
}
