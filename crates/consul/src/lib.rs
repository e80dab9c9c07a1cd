//! The Consul client and provider.
