//! Illumio's verdicts in words.

use palisade_illumio::reach::{Outcome, Verdict};

/// The hrefs of the rules that decide at the ends which give the outcome.
pub fn deciding_rules(verdict: &Verdict) -> impl Iterator<Item = &str> {
    let ends = [&verdict.destination, &verdict.source].into_iter();
    ends.filter(|end| end.blocks == (verdict.outcome == Outcome::Blocked))
        .filter_map(|end| end.rule.as_deref())
}

pub fn explain(verdict: &Verdict) -> String {
    let rule =
        deciding_rules(verdict).find_map(|href| verdict.matches.iter().find(|it| it.href == href));
    let reason = match (verdict.outcome, rule) {
        (Outcome::Depends, _) => {
            let condition = verdict.matches.iter().find_map(|it| it.condition);
            format!("depends on whether {}", condition.unwrap_or("a rule's condition holds"))
        }
        (Outcome::Allowed, Some(rule)) => format!("allowed by {} ({})", rule.name, rule.href),
        (Outcome::Blocked, Some(rule)) => format!("blocked by {} ({})", rule.name, rule.href),
        (Outcome::Allowed, None) => "allowed, since neither end is in full enforcement".into(),
        (Outcome::Blocked, None) => "blocked, since no rule allows it".into(),
    };
    verdict.assumptions.iter().fold(reason, |reason, it| format!("{reason}, assuming that {it}"))
}
