//! Terraform providers and a command line for Consul and Illumio access policy.

fn main() {}
