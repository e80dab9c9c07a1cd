//! Who may reach whom, as a page or as a diagram's source.

pub mod consul;
mod diagrams;
pub mod illumio;
mod layout;
mod page;

use serde::Serialize;

#[derive(Serialize)]
pub struct Map {
    pub title: String,
    /// What the nodes are, in the plural.
    pub noun: &'static str,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub findings: Vec<Finding>,
    /// What could not be read, or had to be assumed.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Node {
    pub name: String,
    pub detail: String,
    /// The wildcard nodes that stand for it too, most exact first. The first edge that is found by
    /// trying these for the destination, and within each for the source, decides.
    pub wildcards: Vec<usize>,
    /// What happens where no edge decides. Of the two ends, the stricter counts.
    pub fallback: Fallback,
}

#[derive(Clone, Serialize)]
pub struct Fallback {
    pub access: Access,
    pub reason: &'static str,
}

#[derive(Serialize)]
pub struct Edge {
    /// Places in `nodes`.
    pub source: usize,
    pub destination: usize,
    pub access: Access,
    /// A word or two, such as the ports.
    pub label: String,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Allowed,
    /// For some requests or ports.
    Partial,
    Denied,
    Unknown,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub text: String,
    /// The node to look at.
    pub node: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    AllowAll,
    Shadowed,
    Void,
    MissingService,
}
