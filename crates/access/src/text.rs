//! Wording that all reports share.

use std::fmt::Display;

use palisade_output::plain_line;

const NAMES_SHOWN: usize = 3;

/// The first few, and how many more there are.
pub fn listed(names: impl ExactSizeIterator<Item = impl Display>) -> String {
    listed_up_to(NAMES_SHOWN, names)
}

/// Like [`listed`], with at most `most` names shown.
pub(crate) fn listed_up_to(
    most: usize,
    names: impl ExactSizeIterator<Item = impl Display>,
) -> String {
    let more = names.len().saturating_sub(most);
    let shown = names.take(most).map(|it| it.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// A Markdown code span for a table cell: nothing in it is markup, a link or a mention.
pub(crate) fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    // Put a space between a backslash and a bar, or it would cancel the backslash that escapes the
    // bar.
    let text = plain_line(text).replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Markdown in which nothing is markup.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in plain_line(text).chars() {
        if "\\`*_[]<>&|~$@#!".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// The last lines of a report as text.
pub(crate) fn footer(servers: &[String], notes: &[String]) -> String {
    let read = servers.iter().map(|it| format!("Read {}.\n", plain_line(it)));
    read.chain(notes.iter().map(|it| format!("Note: {}\n", plain_line(it)))).collect()
}

/// The doubts that something depends on.
pub(crate) fn whether(statements: &[String]) -> String {
    statements.iter().map(|it| format!("whether {it}")).collect::<Vec<_>>().join("; ")
}
