//! PCE releases, and the features that need one.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u32, u32, u32);

impl Version {
    /// Reads `22.5.2`, with or without a build such as `-14`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-', '+']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(major, minor, 0) => write!(formatter, "{major}.{minor}"),
            Self(major, minor, patch) => write!(formatter, "{major}.{minor}.{patch}"),
        }
    }
}

/// Something that older PCEs refuse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Feature {
    pub name: &'static str,
    pub since: Version,
}

impl Feature {
    pub const EXCLUSION: Self = Self { name: "`exclusion`", since: Version(22, 2, 0) };
    pub const WORKLOAD_SUBNETS: Self =
        Self { name: "`use_workload_subnets`", since: Version(22, 3, 0) };
    pub const LABEL_TYPES: Self =
        Self { name: "A label key other than role, app, env and loc", since: Version(22, 5, 0) };
    pub const ALL_IPS_EXCEPT: Self =
        Self { name: "`all_ips_except_for_in_…`", since: Version(26, 0, 0) };
    pub const VEN_TYPES: Self =
        Self { name: "`ven_type = \"endpoint\"`", since: Version(23, 1, 0) };
    pub const DENY_RULES: Self = Self { name: "A deny rule", since: Version(24, 2, 0) };
    pub const DENY_EXCLUSION: Self =
        Self { name: "`exclusion` in a deny rule", since: Version(25, 2, 10) };

    /// Those features that are paired with `true`.
    pub(crate) fn used<const N: usize>(features: [(bool, Self); N]) -> Vec<Self> {
        features.into_iter().filter(|(is_used, _)| *is_used).map(|(_, feature)| feature).collect()
    }

    pub(crate) fn of_label_key(key: &str) -> Vec<Self> {
        Self::used([(!["", "role", "app", "env", "loc"].contains(&key), Self::LABEL_TYPES)])
    }
}
