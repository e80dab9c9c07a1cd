//! Collects who called whom in a mesh: from the catalog, Envoy's metrics and Envoy's access logs.

mod catalog;
mod logs;
mod metrics;
mod names;
pub(crate) mod paths;
mod prometheus;
#[cfg(test)]
mod tests;

pub use catalog::read_catalog;
pub use logs::{LogOptions, read_log};
pub use metrics::read_metrics;
pub use names::Names;
pub use prometheus::read_prometheus;

use std::io::{BufRead, Read};

/// A longer line is not understood.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Gives `take` each line that is not blank, or `None` for one that is too long.
fn for_each_line(
    mut input: impl BufRead,
    mut take: impl FnMut(Option<&str>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut line = Vec::new();
    loop {
        line.clear();
        let mut limited = input.by_ref().take(MAX_LINE_BYTES);
        if limited.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if limited.limit() == 0 && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            take(None)?;
            continue;
        }
        match line.trim_ascii() {
            [] => {}
            bytes => match str::from_utf8(bytes) {
                Ok(text) => take(Some(text))?,
                Err(_) => take(Some(&String::from_utf8_lossy(bytes)))?,
            },
        }
    }
}

/// Formats a time to the second.
fn moment(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}
