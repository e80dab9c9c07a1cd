//! The Consul provider and the Consul commands, through real Terraform against real Consul.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod acl;

mod access;
mod budgets;
mod catalog;
mod client_config;
mod connection;
mod enterprise;
mod kv;
mod mesh;
mod operator;
