use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;
use palisade_model::{Check, Json, Model};

use crate::fields::{self, Draft, External, Options};
use crate::kind::{self, Kind};
use crate::{Client, Object};
use palisade_plugin::Plan;

/// Addresses and domain names that rules can name.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(ip_ranges, fqdns), inert(name, description))]
pub struct IpList {
    /// Unique among IP lists.
    #[field(required, short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// An address, a CIDR block or a range.
    #[field(set)]
    pub ip_ranges: Vec<IpRange>,
    /// A domain name.
    #[field(set)]
    pub fqdns: Vec<Fqdn>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: Draft,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Model)]
#[access(modelled(from_ip, to_ip, exclusion), inert(description))]
pub struct IpRange {
    /// An address or a CIDR block. The PCE clears host bits, and drops `/32` and `/128`.
    #[field(required, format = fields::network)]
    pub from_ip: String,
    /// The last address of a range.
    #[field(format = fields::address)]
    pub to_ip: String,
    /// Takes these addresses out of the list.
    #[field(default = false)]
    pub exclusion: bool,
    /// What the addresses are.
    pub description: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(fqdn), inert(description))]
pub struct Fqdn {
    /// A name such as `*.example.com`.
    #[field(required, short, format = palisade_model::format::any_case)]
    pub fqdn: String,
    /// What the name is.
    pub description: String,
}

impl Object for IpList {
    const TYPE: &str = "illumio-core_ip_list";
    const KIND: &Kind = &kind::IP_LIST;

    fn is_built_in(&self) -> bool {
        self.name == "Any (0.0.0.0/0 and ::/0)"
    }

    fn validate(&self, check: &mut Check) {
        if self.ip_ranges.is_empty() && self.fqdns.is_empty() && check.known("fqdns") {
            check.error("ip_ranges", "An IP list needs at least one `ip_ranges` or `fqdns` block.");
        }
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

    fn plan(&self, prior: &Self, plan: &mut Plan<Client>) {
        if plan.known("ip_ranges") && distinct(&self.ip_ranges) == distinct(&prior.ip_ranges) {
            plan.keep("ip_ranges");
        }
    }

    /// The PCE merges ranges that are spelt differently and mean the same.
    fn absorb(&self, answer: &Json) -> Result<Self> {
        let fresh = crate::object::overlay(self, answer)?;
        let merged = distinct(&self.ip_ranges) == distinct(&fresh.ip_ranges);
        Ok(if merged { Self { ip_ranges: self.ip_ranges.clone(), ..fresh } } else { fresh })
    }
}

fn distinct(ranges: &[IpRange]) -> BTreeSet<IpRange> {
    let spell = |text: &str| fields::network(text).unwrap_or_default();
    ranges
        .iter()
        .map(|range| IpRange {
            from_ip: spell(&range.from_ip),
            to_ip: spell(&range.to_ip),
            ..range.clone()
        })
        .collect()
}
