//! What differs between releases of Consul.

use std::ops::RangeInclusive;

use palisade_access::Requests;

type Version = [u32; 3];

const LAST: Version = [u32::MAX; 3];

/// As much as is known of a server's version.
#[derive(Clone)]
pub(super) struct Release {
    versions: RangeInclusive<Version>,
    /// `None` if it is not known.
    is_enterprise: Option<bool>,
}

impl Default for Release {
    fn default() -> Self {
        Self { versions: [0; 3]..=LAST, is_enterprise: None }
    }
}

impl Release {
    /// Parses a version such as `1.16.4` or `1.19.3+ent`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim_start_matches('v').split(|it: char| !it.is_ascii_digit());
        let numbers: Vec<u32> = numbers.take(3).map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let version = Version::try_from(numbers).ok()?;
        Some(Self { versions: version..=version, is_enterprise: Some(text.contains("ent")) })
    }

    /// A server without `/v1/agent/version`.
    pub fn before_1_16() -> Self {
        Self { versions: [0; 3]..=[1, 15, u32::MAX], is_enterprise: None }
    }

    /// Whether the server is at least `version`. `None` if that is not known.
    fn is_since(&self, version: Version) -> Option<bool> {
        let [earliest, latest] =
            [self.versions.start(), self.versions.end()].map(|it| *it >= version);
        (earliest == latest).then_some(earliest)
    }

    fn may_be_since(&self, version: Version) -> bool {
        self.is_since(version) != Some(false)
    }

    pub fn is_enterprise(&self) -> bool {
        self.is_enterprise == Some(true)
    }

    pub fn is_community(&self) -> bool {
        self.is_enterprise == Some(false)
    }

    pub fn may_have_default_intention_policy(&self) -> bool {
        self.may_be_since([1, 18, 0])
    }

    /// The same release brought JWTs and sameness groups.
    pub fn may_have_permissive_mtls(&self) -> bool {
        self.may_be_since([1, 16, 0])
    }

    /// Counted from the first release that can export services, which it could do only to
    /// partitions.
    pub fn may_have_peers(&self) -> bool {
        self.may_be_since([1, 11, 0])
    }

    /// Before 1.9, a sidecar asked the agent about each connection.
    pub fn may_leave_intentions_to_envoy(&self) -> bool {
        self.may_be_since([1, 9, 0])
    }

    /// `None` if it cannot be told.
    pub fn normalises_paths(&self) -> Option<bool> {
        const ENTERPRISE_FIXES: [Version; 3] = [[1, 15, 15], [1, 18, 4], [1, 19, 3]];
        let has_fix = |fix: &Version| {
            let of_line = *fix..=[fix[0], fix[1], u32::MAX];
            of_line.contains(self.versions.start()) && of_line.contains(self.versions.end())
        };
        if self.is_enterprise == Some(true) && ENTERPRISE_FIXES.iter().any(has_fix) {
            return Some(true);
        }
        match (self.is_since([1, 20, 1]), self.is_enterprise) {
            (Some(false), None) => None,
            (known, _) => known,
        }
    }

    /// Whether a source's name goes into Envoy's regular expression unescaped. A patch release of
    /// 2.0 fixed that, and the supported Enterprise lines may have the fix too.
    pub fn takes_names_for_patterns(&self) -> Requests {
        let first_mended = if self.is_community() { [2, 0, 0] } else { [1, 21, 0] };
        if !self.may_leave_intentions_to_envoy() || self.is_since([2, 1, 0]) == Some(true) {
            return Requests::none();
        }
        if self.is_since([1, 9, 0]) == Some(true) && !self.may_be_since(first_mended) {
            return Requests::all();
        }
        Requests::doubt("this release of Consul reads a source's name as a regular expression")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_from_the_releases_that_mended_it() {
        for (version, expected) in [
            ("1.16.4", false),
            ("1.20.0", false),
            ("v1.20.1-dev", true),
            ("1.19.3", false),
            ("1.19.3+ent", true),
            ("1.17.9+ent", false),
            ("2.0.0", true),
        ] {
            assert_eq!(
                Release::parse(version).unwrap().normalises_paths(),
                Some(expected),
                "{version}"
            );
        }
        assert_eq!(Release::default().normalises_paths(), None);
    }
}
