//! What Palisade writes out: lines, the debug log and whole files.

mod file;
pub mod log;
mod streams;
mod text;

pub use file::{Draft, Readers, is_draft, write_whole};
pub use streams::{exit_code, print_styled, say, warn};
pub use text::{plain, plain_line};
