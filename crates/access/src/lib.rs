//! The model of access. It does no I/O and knows no product.
//!
//! A [`Policy`] gives the [`Requests`] that one party may send another, and sorts its parties into
//! classes. Each command builds on that: [`reach`] asks for verdicts, [`review`] compares the
//! policy before and after a [`plan`], [`guardrails`] checks it against what must never or always
//! be allowed, [`traffic`] lays recorded calls over it, and [`map`] draws the classes.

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
