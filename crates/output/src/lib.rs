//! What Palisade writes out: lines, the debug log and whole files. Text files are read here too.

mod colour;
mod file;
mod input;
pub mod log;
mod streams;
mod text;

pub use colour::{AnsiColor, highlight, highlight_marks};
pub use file::{Draft, Readers, is_draft, write_whole};
pub use input::read_text;
pub use streams::{exit_code, print_styled, reading, report_error, say, warn};
pub use text::{counted, counted_as, plain, plain_line};
