//! Consul's ACL rule language: parser, checks and comparison.
