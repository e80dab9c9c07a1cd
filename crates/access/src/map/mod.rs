//! Who may reach whom, as a page or as a diagram's source.

mod diagrams;
mod marks;
mod page;

use serde::Serialize;

use crate::Outcome;
pub use marks::{Finder, Layer, LayerKind, Mark, MarkKind};

#[derive(Serialize)]
pub struct Map {
    pub title: String,
    /// What the nodes are, in the plural.
    pub noun: &'static str,
    /// What happens to a call that no rule is about, in a sentence.
    pub default: &'static str,
    /// What the nodes can be grouped by, best first.
    pub groupings: Vec<String>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub findings: Vec<Finding>,
    pub layers: Vec<Layer>,
    pub marks: Vec<Mark>,
    /// Whether something that decides access could not be read or is not modelled.
    pub partial: bool,
    /// What could not be read, or had to be assumed.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Node {
    pub name: String,
    pub kind: NodeKind,
    pub detail: String,
    /// The wildcard nodes that also cover it, most specific first. To find the edge that decides a
    /// call, try these for the destination and, within each, for the source.
    pub wildcards: Vec<usize>,
    /// What happens to a call that no edge decides. If either end's is unknown, so is the result;
    /// otherwise the stricter one applies.
    pub fallback: Fallback,
    /// Its value for each of the map's groupings; empty where it has none.
    pub groups: Vec<String>,
    /// The hosts in it, if the node is a class of hosts that the policy treats alike.
    pub members: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    Party,
    /// The policy applies to its calls, but not to calls to it.
    Caller,
    /// The policy does not apply between two of these.
    Outside,
    /// Stands for other nodes, and for parties that have none or do not exist yet.
    Wildcard,
    /// Stands for other nodes only.
    Union,
}

#[derive(Clone, Serialize)]
pub struct Fallback {
    pub access: Outcome,
    pub reason: &'static str,
}

#[derive(Clone, Serialize)]
pub struct Edge {
    /// `source` and `destination` are indexes into the map's nodes.
    pub source: usize,
    pub destination: usize,
    pub access: Outcome,
    /// A word or two, such as the ports.
    pub label: String,
    pub reasons: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub text: String,
    /// The node to look at.
    pub node: Option<usize>,
    /// With `node`, the path to look at.
    pub source: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// A deny that can be got around.
    Bypass,
    AllowAll,
    Shadowed,
    Void,
    MissingService,
}
