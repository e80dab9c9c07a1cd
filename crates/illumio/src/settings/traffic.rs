use palisade_model::{Check, Codec, Model, field};

use crate::Object;
use crate::fields::{self, Identity};
use crate::kind::{self, Kind};

/// Traffic whose records the PCE drops or aggregates, in place of keeping one for each flow.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct TrafficFilter {
    /// The kind of traffic that the filter applies to.
    #[field(required, one_of = &["broadcast", "multicast", "unicast"], codec = TRANSMISSION)]
    pub transmission: String,
    /// Whether the PCE discards its records of that traffic (`drop`) or merges them (`aggregate`).
    /// Neither blocks it.
    #[field(required, replace)]
    pub action: FilterAction,
    /// The traffic whose records are dropped. Needed with `drop`, and not allowed with `aggregate`.
    #[field(optional, computed)]
    pub target: Option<FilterTarget>,
    #[field(flatten)]
    pub identity: Identity,
}

#[derive(Clone, Debug, Model)]
pub enum FilterAction {
    Drop,
    Aggregate,
    Other(String),
}

#[derive(Clone, Debug, Default, Model)]
pub struct FilterTarget {
    /// 1 for ICMP, 6 for TCP, 17 for UDP or 58 for ICMPv6.
    #[field(required)]
    pub proto: i64,
    /// The destination port; -1 is any.
    #[field(default = -1, range = -1..=65_535)]
    pub dst_port: i64,
    /// The destination address or CIDR block.
    #[field(default = "0.0.0.0/0", format = fields::network)]
    pub dst_ip: String,
}

/// Some PCEs answer with only the first letter of the word.
const TRANSMISSION: Codec = Codec {
    encode: |json| json,
    decode: |json| match fields::text(&json) {
        "B" => "broadcast".into(),
        "M" => "multicast".into(),
        "U" => "unicast".into(),
        _ => json,
    },
};

impl Object for TrafficFilter {
    const TYPE: &str = "illumio-core_traffic_collector_settings";
    const KIND: &Kind = &kind::TRAFFIC_FILTER;

    fn validate(&self, check: &mut Check) {
        match (&self.action, &self.target) {
            (FilterAction::Drop, None) => {
                check.error(field!(self.target), "The action \"drop\" needs a `target` block.")
            }
            (FilterAction::Aggregate, Some(_)) => check
                .error(field!(self.target), "The action \"aggregate\" takes no `target` block."),
            (_, Some(target)) if !matches!(target.proto, 1 | 6 | 17 | 58) => {
                check.error("target.0.proto", "`proto` must be 1, 6, 17 or 58.");
            }
            _ => {}
        }
    }
}
