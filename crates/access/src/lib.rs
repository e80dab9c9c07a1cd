//! The model of access. It does no I/O and knows no product.
//!
//! A [`Policy`] gives the [`Requests`] that one party may send another, and sorts its parties into
//! classes. Every command is a small question on that: [`reach`] asks for verdicts, [`review`]
//! subtracts the policy before a [`plan`] from the policy after it, [`guardrails`] intersect it with
//! what must never or always be allowed, and [`map`] draws the classes.

mod glob;
pub mod guardrails;
pub mod map;
pub mod plan;
mod policy;
pub mod reach;
mod requests;
pub mod review;
mod text;
pub mod traffic;

pub use glob::glob_matches;
pub use policy::{Class, Outcome, Path, Policy, Reason, Sample, Secrets, TooManyPaths, Verdict};
pub use requests::{Dimension, Example, Pattern, Requests, Text, TooComplex, Value};
pub use text::listed;
