//! The Consul provider and the Consul commands, through real Terraform against real Consul.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod access;
mod acl;
mod answers;
mod budgets;
mod catalog;
mod client_config;
mod connection;
mod current;
mod drop_in;
mod enterprise;
mod hand_over;
mod kv;
mod mesh;
mod mixed;
mod operator;
mod readme;
