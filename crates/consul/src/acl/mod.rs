//! ACL objects: their models, how they are stored, and the provider's types for them.

mod agent_token;
mod attachment;
mod auth_method;
mod authorize;
mod binding_rule;
mod bootstrap;
mod collection;
mod content;
mod guard;
mod identities;
mod links;
mod lock;
mod lookups;
pub mod names;
mod pgp;
mod policy;
mod replication;
mod role;
mod route;
mod secrets;
mod token;
mod write;

pub(crate) use attachment::{RolePolicy, TokenPolicy, TokenRole};
pub use auth_method::{AuthMethod, NamespaceRule, TokenLocality, is_secret_setting};
pub use authorize::authorize;
pub use binding_rule::{BindType, BindingRule};
pub use bootstrap::bootstrap;
pub use collection::{AUTH_METHODS, BINDING_RULES, Collection, POLICIES, ROLES, TOKENS};
pub use identities::{Identities, NodeIdentity, ServiceIdentity, TemplatedPolicy, Variables};
pub use lock::{Lease, exclusively};

use palisade_plugin::Catalog;
pub use policy::Policy;
pub use replication::{Replication, ReplicationState};
pub use role::Role;
pub use route::Route;
pub use token::Token;

pub use crate::values::set_member;

use crate::Consul;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<Policy>()
        .resource::<Role>()
        .resource::<Token>()
        .resource::<AuthMethod>()
        .resource::<BindingRule>()
        .resource::<attachment::RolePolicy>()
        .resource::<attachment::TokenPolicy>()
        .resource::<attachment::TokenRole>()
        .resource::<bootstrap::Bootstrap>()
        .resource::<agent_token::AgentToken>()
        .data_source::<lookups::PolicyLookup>()
        .data_source::<lookups::RoleLookup>()
        .data_source::<lookups::TokenLookup>()
        .data_source::<lookups::AuthMethodLookup>()
        .data_source::<secrets::StoredSecret>()
        .ephemeral::<secrets::EphemeralSecret>()
        .ephemeral::<secrets::EphemeralToken>();
}
