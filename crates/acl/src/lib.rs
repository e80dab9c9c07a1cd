//! Consul ACLs kept in YAML files: the `palisade acl` command and the Ansible module.
//!
//! `files` reads what is wanted, `live` reads what is there, `plan` compares the two without I/O,
//! and `apply` writes the difference. `mesh` keeps a restore from losing config entries, and
//! `rights` answers questions about who may do what.

pub mod ansible;
mod apply;
mod cluster;
mod command;
mod connection;
mod desired;
mod export;
mod files;
mod live;
mod mesh;
mod plan;
mod private_file;
mod problem;
mod prune_scope;
mod rights;

pub use command::Command;

/// The reader of the ACL files with its limits, for Palisade's other YAML files.
pub mod yaml {
    pub use crate::files::{Content, Entry, Fields, Node, Reader, documents, mention};
    pub use crate::problem::{Place, Problems, suggest};
}
