//! Upstream's version numbers, the constraints on them, and the versions that Palisade adds.

use std::fmt;
use std::str::FromStr;

/// What follows the number in every version that only Palisade has.
pub const TAG: &str = "+palisade";
const SPARE_TAG: &str = "+palisade.local.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u32; 3]);

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }

    /// The upstream version that a version in a lock file stands for.
    pub fn behind(locked: &str) -> Option<Self> {
        let Self([major, minor, patch]) = locked.split('+').next()?.parse().ok()?;
        let raised_by = u32::from(is_spare(locked));
        Some(Self([major, minor, patch.checked_sub(raised_by)?]))
    }

    /// This number with Palisade's tag. It meets every range that the number meets, and has its own
    /// entry in a plugin cache.
    pub fn tagged(self, release: &str) -> String {
        format!("{self}{TAG}.{release}")
    }

    /// The next patch release. Unlike a tag alone, it outranks this number.
    pub fn next_patch(self) -> Self {
        let Self([major, minor, patch]) = self;
        Self([major, minor, patch.saturating_add(1)])
    }

    /// The *spare* version: one that only this project's mirror has, and that `init` picks when
    /// there is no lock file.
    pub fn spare(self, project_id: &str) -> String {
        format!("{}{SPARE_TAG}{project_id}", self.next_patch())
    }

    /// A constraint that admits this number and its spare, and no other release of upstream.
    pub fn with_spare_only(self) -> String {
        let next = self.next_patch();
        format!(">= {self}, <= {next}{TAG}, != {next}")
    }

    /// Whether it meets a constraint. A part that cannot be parsed is skipped, and left for
    /// Terraform to report.
    pub fn meets(self, constraint: &str) -> bool {
        bounds(constraint).all(|bound| bound.admits(self))
    }

    /// Whether it still meets a constraint once it has a tag. A tag fails only an exact pin.
    pub fn meets_when_tagged(self, constraint: &str) -> bool {
        self.meets(constraint) && bounds(constraint).all(|it| !matches!(it.operator, "" | "="))
    }

    /// Versions at the edges of a constraint, the likeliest to have been released first.
    pub fn near(constraint: &str) -> Vec<Self> {
        let mut found = Vec::new();
        for Bound { version, .. } in bounds(constraint) {
            let Self([major, minor, patch]) = version;
            found.push(version);
            found.extend(patch.checked_sub(1).map(|patch| Self([major, minor, patch])));
            found.extend(minor.checked_sub(1).map(|minor| Self([major, minor, 0])));
            found.extend(major.checked_sub(1).map(|major| Self([major, 0, 0])));
            found.extend([Self([major, minor.saturating_add(1), 0]), version.next_patch()]);
        }
        found
    }
}

pub fn is_spare(version: &str) -> bool {
    version.contains(SPARE_TAG)
}

/// One part of a constraint, such as `~> 2.20`.
struct Bound<'a> {
    operator: &'a str,
    version: Version,
    dots: usize,
}

fn bounds(constraint: &str) -> impl Iterator<Item = Bound<'_>> {
    constraint.split(',').filter_map(|part| {
        let (operator, number) = part.split_at(part.find(|it: char| it.is_ascii_digit())?);
        Some(Bound {
            operator: operator.trim().trim_end_matches('v').trim(),
            version: number.parse().ok()?,
            dots: number.matches('.').count(),
        })
    })
}

impl Bound<'_> {
    fn admits(&self, version: Version) -> bool {
        match self.operator {
            "" | "=" => version == self.version,
            "!=" => version != self.version,
            "<" => version < self.version,
            "<=" => version <= self.version,
            ">" => version > self.version,
            ">=" => version >= self.version,
            "~>" => {
                let fixed = self.dots.max(1);
                version >= self.version && version.0.get(..fixed) == self.version.0.get(..fixed)
            }
            _ => true,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u32>, _> = text.trim().split('.').map(str::parse).collect();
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

    const LATEST: Version = Version::new(2, 23, 0);

    #[test]
    fn a_constraint_that_rules_out_our_version_gives_one_that_it_admits() {
        for (constraint, expected) in [
            ("2.23.0", "2.23.0"),
            (">= 2.0, < 3", "2.23.0"),
            ("~> 2.20", "2.23.0"),
            ("~> 2", "2.23.0"),
            ("latest", "2.23.0"),
            ("=2.21.0", "2.21.0"),
            ("v2.21", "2.21.0"),
            ("~> 2.20.1", "2.20.1"),
            ("~> 1.0", "1.0.0"),
            ("< 2.19.0", "2.18.0"),
            ("> 2.18.0, < 2.19.0", "2.18.1"),
            ("!= 2.23.0", "2.22.0"),
            (">= 2.24", "2.24.0"),
        ] {
            let mut candidates = [LATEST].into_iter().chain(Version::near(constraint));
            let found = candidates.find(|version| version.meets(constraint));
            assert_eq!(found.unwrap().to_string(), expected, "{constraint}");
        }
    }

    #[test]
    fn a_tag_fails_only_an_exact_pin_and_keeps_its_number() {
        assert!(LATEST.meets_when_tagged("~> 2.23.0, <= 2.23.0"));
        assert!(!LATEST.meets_when_tagged(">= 2, 2.23.0"));
        for locked in [LATEST.to_string(), LATEST.tagged("0.2.0"), LATEST.spare("a1")] {
            assert_eq!(Version::behind(&locked), Some(LATEST), "{locked}");
        }
    }
}
