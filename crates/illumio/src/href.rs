//! Hrefs, the PCE's ids.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::fields::text_attribute;

/// The path of an object or a collection. It is empty while unset or not yet known, and it stays
/// text because its numbers outgrow a double.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Href(String);

text_attribute!(Href);

impl Href {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same object in another policy version. An href outside the policy is unchanged.
    pub fn in_version(&self, version: &str) -> Self {
        if let Some((organization, rest)) = self.split_once("/sec_policy/")
            && let Some((_, object)) = rest.split_once('/')
        {
            return Self(format!("{organization}/sec_policy/{version}/{object}"));
        }
        self.clone()
    }

    pub fn draft(&self) -> Self {
        self.in_version("draft")
    }

    pub fn active(&self) -> Self {
        self.in_version("active")
    }

    pub fn join(&self, segment: &str) -> Self {
        Self(format!("{self}/{segment}"))
    }

    /// The href without its last segment.
    pub fn collection(&self) -> Self {
        self.rsplit_once('/').map_or("", |(collection, _)| collection).into()
    }

    /// The last segment.
    pub fn id(&self) -> &str {
        self.rsplit_once('/').map_or(self.as_str(), |(_, id)| id)
    }

    /// The object that a nested one belongs to.
    pub fn parent(&self) -> Self {
        self.collection().collection()
    }

    pub fn is_rule(&self) -> bool {
        matches!(self.rsplit('/').nth(1), Some("sec_rules" | "deny_rules"))
    }

    /// What the PCE provisions as a whole: a rule's rule set, and otherwise the object itself.
    pub fn unit(&self) -> Self {
        if self.is_rule() { self.parent() } else { self.clone() }
    }

    /// The key under which a provisioning request (`change_subset`) lists it, such as `ip_lists`.
    /// `None` for an object that needs no provisioning.
    pub fn subset_key(&self) -> Option<&str> {
        self.split_once("/sec_policy/")?.1.split('/').nth(1)
    }
}

impl Deref for Href {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Href {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Href {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl From<String> for Href {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<Href> for String {
    fn from(href: Href) -> Self {
        href.0
    }
}

impl fmt::Display for Href {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_provisioned_as_its_rule_set_and_a_label_not_at_all() {
        let rule = Href::from("/orgs/1/sec_policy/12/rule_sets/3/deny_rules/4");
        assert_eq!(rule.draft().unit().as_str(), "/orgs/1/sec_policy/draft/rule_sets/3");
        assert_eq!((rule.id(), rule.subset_key()), ("4", Some("rule_sets")));

        let label = Href::from("/orgs/1/labels/7");
        assert_eq!((&label.active(), &label.unit(), label.subset_key()), (&label, &label, None));
    }
}
