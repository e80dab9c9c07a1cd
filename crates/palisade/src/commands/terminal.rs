//! What commands show only to a person.

use std::io::IsTerminal;

use palisade_output::warn;

/// Says what is being read, on a terminal.
pub fn reading(what: &str) {
    if std::io::stderr().is_terminal() {
        warn(format!("Reading {what}..."));
    }
}
