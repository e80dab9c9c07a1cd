//! The few fields of a workload that rules depend on. An estate may have tens of thousands of
//! workloads, so the rest is not kept.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Machine {
    pub href: String,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub hostname: String,
    #[serde(deserialize_with = "or_default")]
    pub labels: Vec<Link>,
    #[serde(deserialize_with = "or_default")]
    pub interfaces: Vec<Interface>,
    pub enforcement_mode: Option<Mode>,
    pub ven: Option<Link>,
    #[serde(deserialize_with = "or_default")]
    pub deleted: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Link {
    pub href: String,
    pub status: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Interface {
    address: Option<String>,
    cidr_block: Option<u8>,
}

/// An [`EnforcementMode`](crate::fields::EnforcementMode) whose effect on traffic is known. It has
/// no variant for other words: a workload in a newer mode must fail the reading of the estate,
/// since any verdict about it would be a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    Idle,
    VisibilityOnly,
    Selective,
    Full,
}

impl Machine {
    /// A made-up workload that is not paired yet, and will be in full enforcement.
    pub fn future(href: String, name: String, labels: &[impl ToString]) -> Self {
        let link = |href| Link { href, status: None };
        Self {
            name,
            labels: labels.iter().map(|it| link(it.to_string())).collect(),
            ven: Some(link(href.clone())),
            href,
            enforcement_mode: Some(Mode::Full),
            ..Self::default()
        }
    }

    /// Its href, name and hostname, as far as it has them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = [&self.href, &self.name, &self.hostname];
        names.into_iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn title(&self) -> &str {
        [&self.name, &self.hostname].into_iter().find(|it| !it.is_empty()).unwrap_or(&self.href)
    }

    /// Its enforcement mode. `None` if it has no VEN, or the VEN is suspended.
    pub fn mode(&self) -> Option<Mode> {
        let ven = self.ven.as_ref()?;
        let is_at_work = !ven.href.is_empty() && ven.status.as_deref() != Some("suspended");
        if is_at_work { self.enforcement_mode } else { None }
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.interfaces.iter().filter_map(Interface::address)
    }

    pub fn subnets(&self) -> impl Iterator<Item = IpNet> {
        self.interfaces
            .iter()
            .filter_map(|it| IpNet::new(it.address()?, it.cidr_block.filter(|it| *it > 0)?).ok())
    }
}

impl Interface {
    fn address(&self) -> Option<IpAddr> {
        self.address.as_ref()?.parse().ok()
    }
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::VisibilityOnly => "visibility_only",
            Self::Selective => "selective",
            Self::Full => "full",
        }
    }
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use palisade_model::Attribute;
    use serde_json::{from_value, json};

    use super::*;
    use crate::fields::EnforcementMode;

    #[test]
    fn the_modes_are_those_that_a_configuration_may_set() {
        for word in EnforcementMode::CHOICES {
            assert_eq!(from_value::<Mode>(json!(word)).unwrap().word(), *word);
        }
        assert!(from_value::<Machine>(json!({"enforcement_mode": "newer"})).is_err());
    }
}
