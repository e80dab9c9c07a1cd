use std::collections::BTreeSet;

use anyhow::{Context, Result};
use palisade_model::{Check, Choice, Json, Model, field, format};
use palisade_plugin::Plan;
use serde_json::json;

use crate::fields::Identity;
use crate::kind::{self, Kind};
use crate::object::overlay;
use crate::{Client, Feature, Href, Object, Saved, Session};

/// When the PCE takes a silent workload offline. Each block sets the timeout of one scope and VEN
/// type. Other timeouts stay as they are, and so does everything on destroy.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown)]
pub struct WorkloadSettings {
    /// How long after its last heartbeat a workload is taken offline.
    #[field(set, optional, computed)]
    pub workload_disconnected_timeout_seconds: Vec<Timeout>,
    /// How long after its VEN says that it is stopping a workload is taken offline.
    #[field(set, optional, computed)]
    pub workload_goodbye_timeout_seconds: Vec<Timeout>,
    #[field(flatten)]
    pub identity: Identity,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Timeout {
    /// At least 300 seconds, or -1 for never.
    #[field(optional, computed, range = -1..=2_147_483_647)]
    pub value: i64,
    /// The VENs that it is for. `endpoint` needs PCE 23.1.
    #[field(optional, computed, default = "server", format = format::any_case)]
    pub ven_type: VenType,
    /// A label that the workloads have. With none, it is for all workloads.
    #[field(set)]
    pub scope: Vec<TimeoutLabel>,
}

#[derive(Clone, Debug, PartialEq, Model)]
pub enum VenType {
    Server,
    Endpoint,
    Other(String),
}

#[derive(Clone, Debug, Default, Model)]
pub struct TimeoutLabel {
    /// The `href` of an `illumio-core_label`.
    #[field(format = |text| kind::LABEL.format(text), refers_to = "illumio-core_label.href")]
    pub href: Href,
}

impl Timeout {
    fn is_for_endpoints(&self) -> bool {
        self.ven_type == VenType::Endpoint
    }

    fn labels(&self) -> BTreeSet<&str> {
        self.scope.iter().map(|label| label.href.as_str()).filter(|href| !href.is_empty()).collect()
    }

    fn is_for_same_workloads(&self, other: &Self) -> bool {
        self.is_for_endpoints() == other.is_for_endpoints() && self.labels() == other.labels()
    }

    /// An absent `ven_type` means `server`, and PCEs before 23.1 refuse the key.
    fn body(&self) -> Json {
        let scope: Json = self.labels().into_iter().map(|href| json!({"href": href})).collect();
        if self.is_for_endpoints() {
            json!({"scope": scope, "value": self.value, "ven_type": self.ven_type.word()})
        } else {
            json!({"scope": scope, "value": self.value})
        }
    }
}

impl WorkloadSettings {
    fn lists(&self) -> [(&'static str, &[Timeout]); 2] {
        [
            (
                field!(self.workload_disconnected_timeout_seconds),
                &self.workload_disconnected_timeout_seconds,
            ),
            (field!(self.workload_goodbye_timeout_seconds), &self.workload_goodbye_timeout_seconds),
        ]
    }
}

impl Object for WorkloadSettings {
    const TYPE: &str = "illumio-core_workload_settings";
    const KIND: &Kind = &kind::WORKLOAD_SETTINGS;

    fn validate(&self, check: &mut Check) {
        for (name, timeouts) in self.lists() {
            for (index, timeout) in timeouts.iter().enumerate() {
                if (1..300).contains(&timeout.value) {
                    check.error(
                        &format!("{name}.{index}.value"),
                        "`value` must be at least 300 seconds, or -1 for never.",
                    );
                }
                if timeouts.iter().take(index).any(|other| other.is_for_same_workloads(timeout)) {
                    check.error(
                        name,
                        format!("Two `{name}` blocks have the same scope and VEN type."),
                    );
                }
            }
        }
    }

    fn features(&self) -> Vec<Feature> {
        let mut timeouts = self.lists().into_iter().flat_map(|(_, timeouts)| timeouts);
        Feature::used([(timeouts.any(Timeout::is_for_endpoints), Feature::VEN_TYPES)])
    }

    /// Plans no change if the state has every configured timeout. An imported state, or one of
    /// upstream's, also holds timeouts that are not configured.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        for ((name, wanted), (_, held)) in self.lists().into_iter().zip(prior.lists()) {
            let is_held = |wanted: &Timeout| {
                held.iter().any(|it| {
                    it.is_for_same_workloads(wanted) && [0, it.value].contains(&wanted.value)
                })
            };
            if plan.known(name) && wanted.iter().all(is_held) {
                plan.keep(name);
            }
        }
        Ok(())
    }

    /// Once a list is configured, the state holds only the timeouts that it names.
    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let mut fresh = overlay(self, answer)?;
        let lists = [
            &mut fresh.workload_disconnected_timeout_seconds,
            &mut fresh.workload_goodbye_timeout_seconds,
        ];
        for (held, (_, named)) in
            lists.into_iter().zip(self.lists()).filter(|(_, (_, named))| !named.is_empty())
        {
            held.retain(|timeout| named.iter().any(|it| it.is_for_same_workloads(timeout)));
        }
        Ok(fresh)
    }

    /// Sends each list whole, so that it does not matter whether the PCE merges or replaces it.
    fn create(&self, pce: &Client) -> Result<Saved> {
        let href = pce.collection(Self::KIND, "");
        let current =
            overlay(self, &pce.fetch(&href)?.context("the PCE has no workload settings")?)?;
        let lists = self
            .lists()
            .into_iter()
            .zip(current.lists())
            .filter(|((_, wanted), _)| !wanted.is_empty());
        let body = lists.map(|((name, wanted), (_, current))| {
            let wanted = wanted.iter().filter(|timeout| timeout.value != 0);
            let kept = current
                .iter()
                .filter(|timeout| !wanted.clone().any(|it| it.is_for_same_workloads(timeout)));
            (name, wanted.clone().chain(kept).map(Timeout::body).collect::<Json>())
        });
        pce.put(&href, &body.collect()).map(|_| Saved::At(href))
    }

    fn update(&self, pce: &Client, _prior: &Self) -> Result<Saved> {
        self.create(pce)
    }
}
