//! Parts of HTTP requests that several kinds match or change.

use std::collections::BTreeMap;

use palisade_model::Model;

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(name, present, exact, prefix, suffix, contains, ignore_case, regex, invert))]
pub struct HeaderMatch {
    /// The name of the request header to test, such as `x-version`.
    pub name: String,
    /// Matches if the request has the header, whatever its value.
    pub present: bool,
    /// Matches if the header's whole value is this text.
    pub exact: String,
    /// Matches if the header's value starts with this text.
    pub prefix: String,
    /// Matches if the header's value ends with this text.
    pub suffix: String,
    /// Matches if the header's value contains this text. Intentions only, from Consul 1.20.1.
    pub contains: String,
    /// Compares the value without regard to case. Intentions only, from Consul 1.20.1.
    pub ignore_case: bool,
    /// Matches if the header's whole value matches this RE2 expression.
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
    /// The names of the headers that the proxy removes before it passes the message on.
    remove: Vec<String>,
}
