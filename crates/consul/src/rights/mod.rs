//! ACL rights as a policy: who holds which rules, and what those allow. Only `live` and `review` do
//! I/O.

mod changes;
mod comparison;
mod consequence;
mod decision;
mod guardrails;
mod holder;
mod holding;
mod implied;
mod live;
mod logins;
mod objects;
mod planned;
mod review;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use changes::Party;
pub use consequence::consequence;
pub use decision::{Basis, Citation, Decision};
pub use guardrails::Member;
pub use holder::Holder;
pub use live::Extent;
pub use logins::Login;

pub use objects::{
    Key, Links, Named, PolicyRules, StoredBinding, StoredPolicy, StoredRole, StoredToken,
};
pub(crate) use planned::is_modelled;
pub use review::RightsSystem;
pub use search::Found;

use crate::Tenancy;
use crate::access::Action;

/// The ACL objects of one namespace, in all the datacenters that were read.
#[derive(Clone, Default)]
pub struct Estate {
    /// `None` if it is not known.
    pub default_policy: Option<Action>,
    pub edition: Edition,
    /// Why some tokens or binding rules may be missing, if any may be.
    pub gap: Option<String>,
    /// Tokens that expire before this have no rights.
    pub now: jiff::Timestamp,
    pub policies: Named<StoredPolicy>,
    pub roles: Named<StoredRole>,
    pub tokens: BTreeMap<Key, Arc<StoredToken>>,
    pub bindings: BTreeMap<Key, Arc<StoredBinding>>,
    /// The auth method of each token that a login made.
    login_methods: BTreeMap<Key, String>,
    /// What an Enterprise namespace gives every token in it.
    namespace_defaults: Links,
    /// The text of each template, where the server gave it.
    templates: BTreeMap<String, String>,
    /// `None` if the release is not known well enough.
    mixed_identity: Option<MixedIdentity>,
}

/// Where a service identity applies if a token has it twice, with and without a list of
/// datacenters.
#[derive(Clone, Copy)]
enum MixedIdentity {
    /// In every datacenter, as in Consul 1.7.
    Unlimited,
    /// Only in the listed datacenters, as in Consul 1.16.
    Limited,
}

#[derive(Clone, Default, PartialEq)]
pub enum Edition {
    /// It ignores rules inside `namespace` and `partition` blocks.
    Community,
    /// With the namespace and partition that rights are about.
    Enterprise(Tenancy),
    #[default]
    Unknown,
}
