//! Reviews a plan and draws who may reach whom, for Consul and Illumio alike.
//!
//! Each part has one module per product, and a core that knows neither.

mod flows;
pub mod map;
mod permissions;
pub mod review;
mod text;

pub use text::{counted, printable};
