//! The rights that a plan gives and takes, as text.

use std::collections::BTreeMap;
use std::fmt;

use palisade_access::review::{Change, Kind, Review};
use palisade_output::plain_line;

/// Gains are sorted before losses, so it is losses that this limit cuts off.
const MOST_SHOWN: usize = 200;

pub(super) fn write(review: &Review, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if review.changes.is_empty() {
        return Ok(());
    }
    let mut by_holder = BTreeMap::<&str, Vec<&Change>>::new();
    for change in review.changes.iter().take(MOST_SHOWN) {
        by_holder
            .entry(change.resources.first().unwrap_or(&change.source))
            .or_default()
            .push(change);
    }
    writeln!(f, "\nRights:")?;
    for (holder, changes) in by_holder {
        writeln!(f, "  {}", plain_line(holder))?;
        for change in changes {
            let verb = match change.kind {
                Kind::Opens | Kind::Widens => "gains",
                Kind::Unknown => "may gain",
                Kind::Narrows | Kind::Closes => "loses",
            };
            let right = if change.resources.is_empty() { &change.destination } else { "any right" };
            let example = change.example.as_ref().filter(|it| it.text != right);
            let example = example.map(|it| format!(", e.g. {}", it.text)).unwrap_or_default();
            writeln!(f, "    {verb} {}", plain_line(&format!("{right}{example}")))?;
            writeln!(f, "      was {}", plain_line(&change.before))?;
            writeln!(f, "      now {}", plain_line(&change.after))?;
        }
    }
    if review.changes.len() > MOST_SHOWN {
        writeln!(f, "  and {} more, which `plan --json` lists", review.changes.len() - MOST_SHOWN)?;
    }
    for note in &review.notes {
        writeln!(f, "  {}", plain_line(note))?;
    }
    Ok(())
}
