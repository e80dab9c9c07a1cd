//! The test kit itself, held against the real programs.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod replay;
mod servers;
