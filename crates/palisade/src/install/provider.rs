//! The providers that Palisade stands in for, and their version numbers.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;

/// Terraform and OpenTofu assume different registries, and each is part of a provider's address.
pub const HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Provider {
    Consul,
    IllumioCore,
    /// Only its Consul and network types; a project that uses others must keep upstream
    Hcp,
}

impl Provider {
    pub fn namespace(self) -> &'static str {
        match self {
            Self::Consul | Self::Hcp => "hashicorp",
            Self::IllumioCore => "illumio",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Consul => "consul",
            Self::IllumioCore => "illumio-core",
            Self::Hcp => "hcp",
        }
    }

    /// The upstream release whose schema Palisade has.
    pub fn version(self) -> Version {
        match self {
            Self::Consul => Version([2, 23, 0]),
            Self::IllumioCore => Version([1, 1, 6]),
            Self::Hcp => Version([0, 114, 0]),
        }
    }

    /// Whether a `source`, with or without a public registry's host, names this provider.
    pub fn is_named_by(self, source: &str) -> bool {
        let (source, own) = (source.to_lowercase(), self.to_string());
        source == own
            || source == self.name()
            || HOSTS.iter().any(|host| source == format!("{host}/{own}"))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace(), self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u64; 3]);

impl Version {
    /// For each part of a constraint that rules out `self`, a version that it allows.
    ///
    /// Terraform picks among all that are installed, so one too many does no harm.
    pub fn alternatives(self, constraint: &str) -> Vec<Self> {
        let alternative = |part: &str| {
            let (operator, number) = part.split_at(part.find(|c: char| c.is_ascii_digit())?);
            let bound: Self = number.parse().ok()?;
            match operator.trim().trim_end_matches('v').trim() {
                "" | "=" | "<=" if bound < self => Some(bound),
                "" | "=" | ">=" if bound > self => Some(bound),
                "~>" => {
                    let fixed = number.matches('.').count().max(1);
                    (bound > self || bound.0.get(..fixed) != self.0.get(..fixed)).then_some(bound)
                }
                "<" if bound <= self => bound.just_below(),
                "!=" if bound == self => bound.just_below(),
                _ => None,
            }
        };
        constraint.split(',').filter_map(alternative).collect()
    }

    fn just_below(self) -> Option<Self> {
        match self.0 {
            [0, 0, 0] => None,
            [major, 0, 0] => Some(Self([major - 1, 99, 99])),
            [major, minor, 0] => Some(Self([major, minor - 1, 99])),
            [major, minor, patch] => Some(Self([major, minor, patch - 1])),
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u64>, _> = text.trim().split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major]) => Ok(Self([major, 0, 0])),
            Ok(&[major, minor]) => Ok(Self([major, minor, 0])),
            Ok(&[major, minor, patch]) => Ok(Self([major, minor, patch])),
            _ => Err(format!("{text:?} is not a version such as 2.21.0")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_constraint_that_rules_out_our_version_adds_another() {
        for (constraint, expected) in [
            ("2.23.0", ""),
            (">= 2.0, < 3", ""),
            ("~> 2.20", ""),
            ("~> 2.23.0", ""),
            ("=2.21.0", "2.21.0"),
            ("2.21", "2.21.0"),
            ("~> 2.20.1", "2.20.1"),
            ("~> 1.0", "1.0.0"),
            ("> 2.18.0, < 2.19.0", "2.18.99"),
            ("!= 2.23.0", "2.22.99"),
            (">= 2.24", "2.24.0"),
            ("latest", ""),
        ] {
            let found = Provider::Consul.version().alternatives(constraint);
            assert_eq!(
                found.iter().map(Version::to_string).collect::<String>(),
                expected,
                "{constraint}"
            );
        }
    }
}
