//! What commands show only to a person.

use clap::builder::styling::AnsiColor;
pub use palisade_output::reading;

/// `word` in bold colour. [`palisade_output::print_styled`] drops that where no terminal shows it.
pub fn highlight(colour: AnsiColor, word: &str) -> String {
    let style = colour.on_default().bold();
    format!("{style}{word}{style:#}")
}
