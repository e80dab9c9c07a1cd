//! Labels, and the objects of the security policy.

mod actors;
mod boundary;
mod conditions;
mod deny_rule;
mod ip_list;
mod label;
mod label_group;
mod label_type;
mod rule;
mod rule_set;
mod scope;
mod service;
mod virtual_service;
pub mod void;

pub use actors::{Actor, Everyone, IngressService, Selector, Target};
pub use boundary::Boundary;
pub use conditions::{Conditions, NetworkType};
pub use deny_rule::DenyRule;
pub use ip_list::{Fqdn, IpList, IpRange};
pub use label::Label;
pub use label_group::LabelGroup;
pub use label_type::LabelType;
pub use rule::Rule;
pub use rule_set::RuleSet;
pub use scope::{SCOPES, Scope, ScopeGroup, ScopeLabel};
pub use service::{PortDetail, Service, ServicePort};
pub use virtual_service::VirtualService;
