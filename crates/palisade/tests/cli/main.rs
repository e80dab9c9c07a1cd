//! The `palisade` command.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod acl;
mod hcp;
mod install;
mod usage;
