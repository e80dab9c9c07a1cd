//! The PCE releases that can be simulated, and what each has.

use std::{fmt, str::FromStr};

/// A PCE release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    V21_5,
    V22_2,
    V22_5,
    V23_2,
    V25_2,
    /// Illumio's hosted PCE: the newest features, another organization, and no event or syslog settings.
    Saas,
}

impl Profile {
    pub const ALL: [Self; 6] =
        [Self::V21_5, Self::V22_2, Self::V22_5, Self::V23_2, Self::V25_2, Self::Saas];

    pub fn org_id(self) -> u64 {
        if self == Self::Saas { 65_812 } else { 1 }
    }

    pub(crate) fn release(self) -> (u32, u32) {
        match self {
            Self::V21_5 => (21, 5),
            Self::V22_2 => (22, 2),
            Self::V22_5 => (22, 5),
            Self::V23_2 => (23, 2),
            Self::V25_2 | Self::Saas => (25, 2),
        }
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        self.release()
            >= match feature {
                Feature::Exclusion => (22, 2),
                Feature::WorkloadSubnets => (22, 3),
                Feature::LabelTypes | Feature::BoundaryNetworks => (22, 5),
                Feature::VenType => (23, 1),
                Feature::DenyRules => (24, 2),
            }
    }

    /// Hosted PCEs hand out ids that a double cannot hold.
    pub(crate) fn first_id(self) -> u64 {
        if self == Self::Saas { 18_014_398_509_481_985 } else { 1 }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Feature {
    Exclusion,
    WorkloadSubnets,
    LabelTypes,
    BoundaryNetworks,
    VenType,
    DenyRules,
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.release()) {
            (Self::Saas, _) => f.write_str("saas"),
            (_, (major, minor)) => write!(f, "{major}.{minor}"),
        }
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|profile| profile.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                format!(
                    "the profiles are {}",
                    Self::ALL.map(|profile| profile.to_string()).join(", ")
                )
            })
    }
}
