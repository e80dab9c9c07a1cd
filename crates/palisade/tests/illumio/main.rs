//! The Illumio provider, through real Terraform against the PCE simulator.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a helper fails a test")]

mod access;
mod answers;
mod complaints;
mod conditions;
mod data_sources;
mod enforcement;
mod every_argument;
mod faults;
mod foreign_drafts;
mod lab;
mod lifecycle;
#[cfg(unix)]
mod map;
mod ownership;
mod pending;
mod pipeline;
mod provisioning;
mod reach;
mod settings;
mod speed;
mod takeover;
mod traffic;
mod validation;
