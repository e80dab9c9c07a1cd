//! What Palisade writes out: lines, the debug log and whole files. Text files are read here too.

mod file;
mod input;
pub mod log;
mod streams;
mod text;

pub use file::{Draft, Readers, is_draft, write_whole};
pub use input::read_text;
pub use streams::{exit_code, print_styled, reading, say, warn};
pub use text::{plain, plain_line};
