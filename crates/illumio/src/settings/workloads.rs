use std::collections::BTreeSet;

use anyhow::{Context, Result};
use palisade_model::{Check, Json, Model, format};

use palisade_plugin::Plan;

use crate::fields::Identity;
use crate::kind::{self, Kind};
use crate::object::{Written, overlay};
use crate::{Client, Feature, Object};

/// When the PCE takes a silent workload offline. Each block sets the timeout of one scope and VEN
/// type. Other timeouts stay as they are, and so does everything on destroy.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown)]
pub struct WorkloadSettings {
    /// The timeout after the last heartbeat.
    #[field(set, optional, computed)]
    pub workload_disconnected_timeout_seconds: Vec<Timeout>,
    /// The timeout after a VEN signs off.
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
    #[field(optional, computed, default = "server", one_of = &["server", "endpoint"], format = format::any_case)]
    pub ven_type: String,
    /// A label that the workloads have. With none, it is for all workloads.
    #[field(set)]
    pub scope: Vec<ScopeLabel>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ScopeLabel {
    /// The label's href.
    #[field(format = |text| kind::LABEL.parse(text), refers_to = "illumio-core_label.href")]
    pub href: String,
}

impl Timeout {
    fn is_for_endpoints(&self) -> bool {
        self.ven_type.eq_ignore_ascii_case("endpoint")
    }

    fn labels(&self) -> BTreeSet<&str> {
        self.scope.iter().map(|label| label.href.as_str()).filter(|href| !href.is_empty()).collect()
    }

    fn is_for_same_workloads(&self, other: &Self) -> bool {
        self.is_for_endpoints() == other.is_for_endpoints() && self.labels() == other.labels()
    }

    /// An absent `ven_type` means `server`, and PCEs before 23.1 refuse the key.
    fn body(&self) -> Json {
        let scope =
            self.labels().into_iter().map(|href| serde_json::json!({"href": href})).collect();
        let ven_type = self.is_for_endpoints().then(|| ("ven_type", "endpoint".into()));
        [("scope", scope), ("value", Json::from(self.value))].into_iter().chain(ven_type).collect()
    }
}

impl WorkloadSettings {
    fn lists(&self) -> [(&'static str, &[Timeout]); 2] {
        [
            ("workload_disconnected_timeout_seconds", &self.workload_disconnected_timeout_seconds),
            ("workload_goodbye_timeout_seconds", &self.workload_goodbye_timeout_seconds),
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

    /// An imported state, or upstream's, also holds the timeouts that are not configured.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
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

    /// Of a list that names some timeouts, the others are no concern of this resource.
    fn absorb(&self, answer: &Json) -> Result<Self> {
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
    fn create(&self, pce: &Client) -> Result<Written> {
        let href = pce.path(Self::KIND.collection);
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
        pce.put(&href, &body.collect()).map(|_| Written::At(href))
    }

    fn update(&self, pce: &Client, _prior: &Self) -> Result<Written> {
        self.create(pce)
    }
}
