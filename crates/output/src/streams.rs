//! Standard output and standard error.
//!
//! A failure to print must not stop an apply halfway, so it is kept until the command ends.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::{AnsiColor, highlight_marks, plain};

/// What a shell reports for a program that `SIGPIPE` ended.
const CLOSED_PIPE: u8 = 141;

const LABELS: &[(&str, AnsiColor)] = &[("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow)];

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints a line to standard output, as [`plain`] text.
pub fn say(line: impl AsRef<str>) {
    print_styled(&(plain(line.as_ref()) + "\n"));
}

/// Prints `text` unescaped, and drops its colours unless a terminal shows them. Any text from a
/// server in it must already be [`plain`].
pub fn print_styled(text: &str) {
    let mut stdout = anstream::stdout().lock();
    if let Err(failure) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        FIRST_FAILURE.get_or_init(|| failure);
    }
}

/// Prints a line to standard error, as [`plain`] text. If that fails, there is nowhere to report
/// it.
pub fn warn(line: impl AsRef<str>) {
    let text = highlight_marks(&(plain(line.as_ref()) + "\n"), LABELS);
    drop(anstream::stderr().write_all(text.as_bytes()));
}

/// Says what is being read, if standard error is a terminal.
pub fn reading(what: &str) {
    if io::stderr().is_terminal() {
        warn(format!("Reading {what}..."));
    }
}

/// The exit code of a command that may have failed. An error is printed, and gives `on_error`.
pub fn report_error(outcome: anyhow::Result<ExitCode>, on_error: u8) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        warn(format!("error: {error:#}"));
        ExitCode::from(on_error)
    })
}

/// The command's own `outcome`, unless some of its output was lost.
pub fn exit_code(outcome: ExitCode, on_failure: ExitCode) -> ExitCode {
    match FIRST_FAILURE.get() {
        None => outcome,
        Some(failure) if failure.kind() == ErrorKind::BrokenPipe => ExitCode::from(CLOSED_PIPE),
        Some(failure) => {
            warn(format!("error: cannot write to standard output: {failure}"));
            on_failure
        }
    }
}
