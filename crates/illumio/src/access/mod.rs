//! The PCE's rules as a `palisade_access::Policy`, and what each resource of a plan does to them.
//! Only [`Estate::load`] and `review` do I/O.
//!
//! An [`Estate`] is one version of what the PCE holds. `hosts` lists every party that its rules can
//! name, and a host's *place* is its index in that list. `statements` brings allow rules, deny
//! rules and boundaries into one form, and `selection` finds the hosts on each side of one. A
//! [`Rulebook`] holds the result, and says what any host may send to any other. `classes` groups
//! the hosts that no rule tells apart, so that a question need not visit every pair.

mod classes;
mod estate;
mod guardrails;
mod hosts;
mod machine;
mod map;
mod planned;
mod ports;
mod reach;
mod review;
mod rulebook;
mod selection;
mod statements;
#[cfg(test)]
mod tests;
mod trace;
mod traffic;

pub use estate::{Estate, PolicyVersion};
pub use guardrails::{Census, Member};
pub use map::draw;
pub use ports::{Flow, Network, connections, parse_protocol};
pub use reach::Question;
pub use review::IllumioSystem;
pub use rulebook::Rulebook;
pub use traffic::{Actors, Ingress, SuggestedRule};
