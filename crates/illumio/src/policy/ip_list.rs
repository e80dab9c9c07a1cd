use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use palisade_model::{Attribute, Check, Json, Model, Problem, Type, Value, field};

use crate::fields::{self, DraftFields, External, FieldOptions, field_of};
use crate::kind::{self, Kind};
use palisade_plugin::Plan;

use crate::{Object, Session};

/// Addresses and domain names that rules can name.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(ip_ranges, fqdns), inert(name, description))]
pub struct IpList {
    /// The list's name, unique among IP lists.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// An address, a CIDR block or a range in the list. A list needs one of these or of `fqdns`.
    #[field(set)]
    pub ip_ranges: Vec<IpRange>,
    /// A domain name in the list, for rules about connections that workloads open.
    #[field(set)]
    pub fqdns: Vec<Fqdn>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Model)]
#[access(modelled(from_ip, to_ip, exclusion), inert(description))]
pub struct IpRange {
    /// An address or a CIDR block. The PCE clears host bits, and drops `/32` and `/128`.
    #[field(required, format = fields::network)]
    pub from_ip: String,
    /// The last address of a range that starts at `from_ip`, itself included.
    #[field(format = fields::address)]
    pub to_ip: String,
    /// Takes these addresses out of the list.
    #[field(default = false)]
    pub exclusion: bool,
    /// A note on whose addresses they are. It has no effect on access.
    pub description: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(fqdn), inert(description))]
pub struct Fqdn {
    /// A domain name, in which `*` is a wildcard, such as `*.example.com`. Case does not matter.
    #[field(required, short, format = palisade_model::format::any_case)]
    pub fqdn: String,
    /// A note on whose name it is. It has no effect on access.
    pub description: String,
}

impl Object for IpList {
    const TYPE: &str = "illumio-core_ip_list";
    const KIND: &Kind = &kind::IP_LIST;

    fn is_built_in(&self) -> bool {
        self.name == "Any (0.0.0.0/0 and ::/0)"
    }

    fn validate(&self, check: &mut Check) {
        for (index, IpRange { from_ip, to_ip, .. }) in self.ip_ranges.iter().enumerate() {
            let path = format!("ip_ranges.{index}");
            match (from_ip.parse::<IpNet>(), from_ip.parse::<IpAddr>(), to_ip.parse::<IpAddr>()) {
                (Ok(block), _, Ok(_)) if block.prefix_len() < block.max_prefix_len() => {
                    check.error(
                        &path,
                        format!("`to_ip` cannot follow the CIDR block {from_ip}; give an address."),
                    );
                }
                (Ok(block), ..) if block != block.trunc() => {
                    check.warn(
                        &path,
                        format!(
                            "{from_ip} has host bits set. It stands for all of {}.",
                            block.trunc()
                        ),
                    );
                }
                (_, Ok(from), Ok(to)) if from.is_ipv4() != to.is_ipv4() || to < from => {
                    check.error(
                        &path,
                        format!("{from} to {to} is not a rising range of one IP version."),
                    );
                }
                _ => {}
            }
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let is_known = plan.known(field!(self.ip_ranges));
        // A PCE may hold an empty list, which can then be imported as it is.
        if self.ip_ranges.is_empty()
            && self.fqdns.is_empty()
            && is_known
            && plan.known(field!(self.fqdns))
        {
            let was_empty = prior.is_some_and(|it| it.ip_ranges.is_empty() && it.fqdns.is_empty());
            let message = "An IP list needs at least one `ip_ranges` or `fqdns` block.";
            ensure!(was_empty, Problem::error(field!(self.ip_ranges), message));
        }
        if is_known && prior.is_some_and(|it| distinct(&it.ip_ranges) == distinct(&self.ip_ranges))
        {
            plan.keep(field!(self.ip_ranges));
        } else if !self.ip_ranges.is_empty() {
            let ranges = PlannedRanges::of(&self.ip_ranges, plan);
            plan.set(field!(self.ip_ranges), &ranges);
        }
        Ok(())
    }

    /// The PCE merges ranges that are spelt differently and mean the same.
    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let fresh = crate::object::overlay(self, answer)?;
        let merged = distinct(&self.ip_ranges) == distinct(&fresh.ip_ranges);
        Ok(if merged { Self { ip_ranges: self.ip_ranges.clone(), ..fresh } } else { fresh })
    }
}

impl IpRange {
    fn as_stored(&self) -> Self {
        let spell = |text: &str| fields::network(text).unwrap_or_default();
        Self { from_ip: spell(&self.from_ip), to_ip: spell(&self.to_ip), ..self.clone() }
    }
}

fn distinct(ranges: &[IpRange]) -> BTreeSet<IpRange> {
    ranges.iter().map(IpRange::as_stored).collect()
}

/// Ranges as the PCE will store them, which is how upstream plans them. What is unknown stays so.
struct PlannedRanges(Value);

impl PlannedRanges {
    fn of(configured: &[IpRange], plan: &Plan<Session>) -> Self {
        let (mut planned, mut seen) = (Vec::new(), BTreeSet::new());
        for (index, range) in configured.iter().map(IpRange::as_stored).enumerate() {
            let mut value = range.to_value();
            for field in &IpRange::schema().fields {
                let path = format!("{}.{index}.{}", field_of!(IpList.ip_ranges), field.name);
                if !plan.known(&path) {
                    value.set(field.name, Value::Unknown);
                }
            }
            if !value.is_known() || seen.insert(range) {
                planned.push(value);
            }
        }
        Self(Value::List(planned))
    }
}

impl Attribute for PlannedRanges {
    fn value_type() -> Type {
        Vec::<IpRange>::value_type()
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }

    fn from_value(value: Value) -> Self {
        Self(value)
    }
}
