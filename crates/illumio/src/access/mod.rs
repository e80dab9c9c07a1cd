//! The PCE's rules as a policy, and what each resource does to it. Only [`Estate::load`] and
//! `review` do I/O.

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
