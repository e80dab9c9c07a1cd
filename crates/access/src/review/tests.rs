use std::ops::RangeInclusive;

use palisade_model::Model;
use serde_json::json;

use super::*;
use crate::plan::Plan;
use crate::{
    Class, Dimension, Example, Path, Policy, Reason, Requests, Secrets, TooManyPaths, Value,
};

/// So many callers and callees, all with the same access.
struct Toy {
    allowed: Requests,
    parties: usize,
}

fn port() -> Dimension {
    Dimension::number("port", 99)
}

fn ports(range: RangeInclusive<u32>) -> Requests {
    port().within(range)
}

impl Policy for Toy {
    type Party = usize;

    fn paths(versions: &[&Self]) -> Result<Vec<Path<usize>>, TooManyPaths> {
        let class = Class::of((0..versions[0].parties).collect());
        Ok(Path::between(&class, &class).into_iter().collect())
    }

    fn allowed(&self, _: &usize, _: &usize) -> Requests {
        self.allowed.clone()
    }

    fn explain(&self, _: &usize, _: &usize, _: &Example) -> Reason {
        Reason { text: "by the rule".into(), objects: vec!["rule".into()] }
    }

    fn sample(&self, example: &Example, _: Secrets) -> Sample {
        let Some(Value::Number(number)) = example.get(&port()) else {
            panic!("no port in {example:?}")
        };
        Sample { text: format!("port {number}"), request: BTreeMap::new() }
    }
}

fn forecast(before: &Requests, after: &Requests, parties: usize) -> Forecast<Toy> {
    let [before, after] = [before, after].map(|it| Toy { allowed: it.clone(), parties });
    let causes = [("rule".into(), ["toy_rule.it".into()].into())].into();
    Forecast { before, after, alternative: None, causes, unproved: BTreeMap::new() }
}

fn kinds(forecast: &Forecast<Toy>) -> Vec<(Kind, String)> {
    let changes = Review::of_forecast(forecast, Secrets::Hidden).changes.into_iter();
    changes.map(|it| (it.kind, it.example.map(|it| it.text).unwrap_or_default())).collect()
}

#[test]
fn each_kind_of_change_is_told_apart() {
    use Kind::*;
    let (none, low) = (Requests::none(), ports(10..=19));
    let (doubt, unread) = (Requests::doubt("it is so"), Requests::unread("there is another rule"));
    for (before, after, expected) in [
        (low.clone(), ports(10..=14).or(&ports(15..=19)), None),
        (none.clone(), low.clone(), Some((Opens, "port 10"))),
        (low.clone(), ports(15..=29), Some((Widens, "port 20"))),
        (low.clone(), ports(10..=11), Some((Narrows, ""))),
        (low.clone(), none.clone(), Some((Closes, ""))),
        (none.clone(), low.and(&doubt), Some((Unknown, ""))),
        (low.and(&doubt), doubt.and(&ports(10..=14).or(&ports(15..=19))), None),
        (low.and(&doubt), low.and(&Requests::doubt("it is otherwise")), Some((Unknown, ""))),
        (unread.clone(), low.clone(), Some((Opens, "port 10"))),
        (none.clone(), unread.clone(), Some((Unknown, ""))),
        (Requests::all(), unread, Some((Closes, ""))),
    ] {
        let expected = Vec::from_iter(expected.map(|(kind, example)| (kind, example.to_owned())));
        assert_eq!(kinds(&forecast(&before, &after, 1)), expected, "{before:?} to {after:?}");
    }
}

#[test]
fn few_pairs_are_spelt_out_and_many_are_one_line() {
    let opening = |parties| {
        Review::of_forecast(&forecast(&Requests::none(), &ports(1..=1), parties), Secrets::Hidden)
    };
    assert_eq!(opening(3).changes.len(), 9);
    let review = opening(5000);
    assert_eq!(review.changes.len(), 1);
    assert_eq!(review.classes[&review.changes[0].source].len(), 5000);
    assert!(review.text(|_, word| word.into()).contains("0, 1, 2 and 4997 more"));
}

#[test]
fn what_only_an_alternative_opens_or_nothing_proves_is_unknown() {
    let same = || forecast(&ports(1..=1), &ports(1..=1), 1);
    let Forecast { before, after, .. } = forecast(&Requests::none(), &ports(1..=1), 1);
    let doubted =
        Forecast { alternative: Some(([before, after], "it is elsewhere".into())), ..same() };
    let unproved = Forecast { unproved: [("toy_rule.it".into(), "a guess")].into(), ..same() };
    for forecast in [doubted, unproved] {
        assert_eq!(kinds(&forecast), [(Kind::Unknown, String::new())]);
    }
}

#[derive(Model)]
#[access(inert(note))]
struct Gate {
    note: String,
    added_later: String,
}

#[derive(Model)]
#[access(unknown)]
struct Key {
    secret: String,
}

#[test]
fn whatever_is_not_declared_is_unknown_and_named_in_every_format() {
    let change = |type_name: &str,
                  name: &str,
                  action: &str,
                  before: serde_json::Value,
                  after: serde_json::Value| {
        json!({"address": format!("{type_name}.{name}"), "mode": "managed", "type": type_name, "name": name,
            "change": {"actions": [action], "before": before, "after": after}})
    };
    let changes = [
        change("toy_gate", "noted", "update", json!({"note": "a"}), json!({"note": "b"})),
        change("toy_gate", "changed", "update", json!({}), json!({"added_later": "hush"})),
        change("toy_key", "new", "create", json!(null), json!({})),
        change("toy_key", "forgotten", "forget", json!({"secret": "hush"}), json!(null)),
        change("toy_novel", "it", "rotate", json!({}), json!({})),
        change("other_thing", "it", "create", json!(null), json!({})),
    ];
    let text = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes})
        .to_string();
    let product =
        Product::new("toy", [("toy_gate", Gate::schema()), ("toy_key", Key::schema())].into());
    let plan = Plan::parse(&text).unwrap();
    let mut review = Review::of(&plan, &[product], Secrets::Hidden).unwrap();
    let mut blamed: Vec<_> =
        review.changes.iter().map(|it| (it.kind, it.resources.concat())).collect();
    blamed.sort();
    assert_eq!(
        blamed,
        ["toy_gate.changed", "toy_key.new", "toy_novel.it"]
            .map(|it| (Kind::Unknown, it.to_owned()))
    );

    review.lacks("A list was cut short.");
    for report in [review.text(|_, word| word.into()), review.markdown(), json!(review).to_string()]
    {
        for words in [
            "added_later",
            "partial",
            "A list was cut short",
            "1 change to resources of other providers",
        ] {
            assert!(report.contains(words), "{words} is not in {report}");
        }
        assert!(!report.contains("hush"), "{report}");
    }
}
