//! The search for breaches is tested on real policies, beside each of them.

use serde_json::json;

use super::searches::Searches;
use super::*;
use crate::Dimension;

#[test]
fn a_plan_is_blamed_for_the_requests_that_it_adds() {
    use Certainty::{Sure, Unsure};
    let ports = |range| Dimension::number("port", 99).within(range);
    let (none, low, unread) = (Requests::none(), ports(1..=9), Requests::unread("there is a rule"));
    let either_way = unread.choose(&Requests::all(), &low);
    for (now, before, expected) in [
        (&none, Some(&low), &[][..]),
        (&low, None, &[(false, Sure)]),
        (&low, Some(&none), &[(true, Sure)]),
        (&low, Some(&ports(1..=20)), &[(false, Sure)]),
        (&low, Some(&ports(1..=5)), &[(true, Sure), (false, Sure)]),
        (&low, Some(&unread), &[(true, Sure)]),
        (&unread, Some(&none), &[(true, Unsure)]),
        (&unread, Some(&unread), &[(false, Unsure)]),
        (&either_way, None, &[(false, Sure)]),
    ] {
        let searches = Searches::new(Requests::all(), vec![low.clone()]);
        let found: Vec<_> = searches
            .violations(now, before)
            .iter()
            .map(|it| (it.is_new, it.witness.certainty))
            .collect();
        assert_eq!(found, expected, "{before:?} to {now:?}");
    }
}

fn report(name: &str, is_new: bool) -> Report {
    let guardrail = Guardrail::<()> {
        name: name.into(),
        place: "rules.yaml:2".into(),
        demand: Demand::Never,
        from: Vec::new(),
        to: Vec::new(),
        requests: Requests::all(),
        exceptions: Vec::new(),
    };
    let mut judgement = Judgement::of(&guardrail, |_| Presence::Present).unwrap();
    judgement.breaches.push(Breach {
        certainty: Certainty::Sure,
        is_new,
        source: name.into(),
        destination: "db".into(),
        example: None,
        reason: "allowed by * => db".into(),
        chain: Vec::new(),
        resources: vec!["grant.all".into()],
        future: Vec::new(),
        likewise: Vec::new(),
        depends_on: Vec::new(),
        server: None,
    });
    judgement.update_status();
    Report { guardrails: vec![judgement], has_plan: true, partial: true, ..Report::default() }
}

#[test]
fn only_a_new_breach_or_a_gap_shuts_the_gate_for_new_ones() {
    let (new, mut old) = (report("web", true), report("web", false));
    assert_eq!([new.status(Gate::New), old.status(Gate::Every)], [Status::Broken; 2]);
    assert!(new.junit(Gate::New).contains("<failure message=\"new breach: web =&gt; db\">"));
    assert_eq!(old.status(Gate::New), Status::Holds);
    assert!(old.junit(Gate::New).contains(r#"failures="0" errors="0" skipped="1""#));
    old.guardrails[0].gaps.push(Gap::new("it is not known"));
    assert_eq!(old.status(Gate::New), Status::Unproved);
}

#[test]
fn names_stay_text_and_a_partial_view_is_said_in_every_format() {
    let report = report("a|\"<b>&\u{1b}[2J", true);
    let (markdown, junit) = (report.markdown(), report.junit(Gate::Every));
    assert!(markdown.contains("| `a\\|\"<b>&") && junit.contains("name=\"a|&quot;&lt;b&gt;&amp;"));
    for text in [report.text(|_, word| word.into()), markdown, junit, json!(report).to_string()] {
        assert!(
            !text.contains('\u{1b}') && text.contains("partial") && text.contains("grant.all"),
            "{text}"
        );
    }
}
