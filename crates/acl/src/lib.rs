//! Consul ACLs kept in YAML files.
