//! Parts of HTTP requests that several kinds match or change.

use std::collections::BTreeMap;

use palisade_model::Model;

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(name, present, exact, prefix, suffix, contains, ignore_case, regex, invert))]
pub struct HeaderMatch {
    /// The header's name.
    pub name: String,
    /// Matches any value.
    pub present: bool,
    /// Matches this whole value.
    pub exact: String,
    /// Matches values that start so.
    pub prefix: String,
    /// Matches values that end so.
    pub suffix: String,
    /// Matches values that hold this. Intentions only, from Consul 1.20.
    pub contains: String,
    /// Compares without regard to case. Intentions only, from Consul 1.20.
    pub ignore_case: bool,
    /// Matches values by this RE2 expression.
    pub regex: String,
    /// Matches when the condition does not hold.
    pub invert: bool,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
pub struct HeaderModifiers {
    /// Headers to add beside any of the same name.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    add: BTreeMap<String, String>,
    /// Headers to put in place of any of the same name.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    set: BTreeMap<String, String>,
    /// Names of headers to remove.
    remove: Vec<String>,
}
