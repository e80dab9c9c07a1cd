//! Whether one host can reach another, and why. Only [`Estate::load`] does I/O.

mod estate;
mod matching;
mod parties;
mod ports;
mod statements;
mod survey;
mod verdict;

pub use estate::{Endpoint, Estate, Objects};
pub use matching::{Effect, Flow, Match};
pub use parties::{Party, parties};
pub use survey::{Ports, Survey};
pub use verdict::{Assumption, Decision, Outcome, Verdict};
