use fastrand::Rng;
use palisade_access::guardrails::{Certainty, Demand, Selector};
use palisade_access::{Outcome, Policy};
use palisade_model::Json;
use serde_json::json;

use super::*;
use crate::access::connections;
use crate::access::tests::{from_list, label, labelled, shop};

pub(in crate::access) fn guardrail(
    demand: Demand,
    from: &str,
    to: &str,
    port: u16,
) -> Guardrail<Member> {
    let [from, to] = [from, to].map(|text| {
        let member = Member::parse(text).unwrap();
        vec![Selector { member, text: text.into(), place: String::new(), similar_group: None }]
    });
    let requests = connections(&[6], &[port..=port])
        .unwrap()
        .and(&crate::access::Network::Corporate.requests());
    Guardrail {
        name: String::new(),
        place: String::new(),
        demand,
        from,
        to,
        requests,
        exceptions: Vec::new(),
    }
}

#[test]
fn addresses_names_and_future_workloads_are_covered() {
    use Demand::{Never, Only};
    let from_web = || {
        shop().with_rule(
            1,
            json!({"consumers": labelled("role=web"), "providers": labelled("role=db")}),
        )
    };
    let inbound =
        || shop().with_list(&["192.0.2.0/24"], &[]).with_rule(1, json!({"consumers": from_list()}));
    let outbound = |ranges, names| {
        shop().with_list(ranges, names).with_rule(1, json!({"providers": from_list()}))
    };
    for (estate, guardrail, expected) in [
        (from_web(), guardrail(Never, "web", "db", 443), "web => db 443/tcp"),
        (from_web(), guardrail(Never, "web", "db", 22), ""),
        (from_web(), guardrail(Only, "role=web", "role=db", 443), ""),
        (
            from_web(),
            guardrail(Never, "env=dev", "db", 443),
            "a workload with env=dev,role=web => db 443/tcp",
        ),
        (
            inbound(),
            guardrail(Never, "192.0.2.128/25", "db", 443),
            "192.0.2.128-192.0.2.255 => db 443/tcp",
        ),
        (inbound(), guardrail(Never, "198.51.100.0/24", "db", 443), ""),
        (
            inbound(),
            guardrail(Only, "192.0.2.0/25", "db", 443),
            "192.0.2.128-192.0.2.255 => db 443/tcp",
        ),
        (
            outbound(&["0.0.0.0/0"], &[]),
            guardrail(Never, "db", "evil.example", 443),
            "db => evil.example 443/tcp",
        ),
        (
            outbound(&[], &["*.example"]),
            guardrail(Never, "db", "192.0.2.7", 443),
            "db => *.example 443/tcp?",
        ),
    ] {
        let breaches = estate.verify(&[guardrail]).unwrap().remove(0).breaches;
        let line = |it: &palisade_access::guardrails::Breach| {
            let doubt = if it.certainty == Certainty::Sure { "" } else { "?" };
            format!(
                "{} => {} {}{doubt}",
                it.source,
                it.destination,
                it.example.as_ref().unwrap().text
            )
        };
        assert_eq!(breaches.first().map(line).unwrap_or_default(), expected);
    }
}

#[test]
fn each_verdict_is_that_of_trying_workloads_with_every_set_of_labels() {
    const LABELS: [&str; 4] = ["env=dev", "env=prod", "app=a", "app=b"];
    let (mut random, mut broken) = (Rng::with_seed(1), 0);
    for _ in 0..40 {
        let mut estate = Estate::default()
            .with_workload(
                "one",
                random.choice(["full", "selective"]).unwrap(),
                &["env=dev", "app=a"],
                "10.0.0.1",
            )
            .with_workload("two", "full", &["env=prod", "app=b"], "10.0.0.2");
        let mut rules = Vec::new();
        for number in 0..3 {
            let mut side = || -> Json {
                let actor = |text| json!({"label": label(text), "exclusion": text == "app=b" && number == 1});
                let count = random.usize(1..3);
                random.choose_multiple(LABELS, count).into_iter().map(actor).collect()
            };
            let mut rule = json!({"consumers": side(), "providers": side()});
            if number == 2 {
                rule["override"] = random.bool().into();
            }
            rules.push(rule.clone());
            estate = estate.with_rule(number, rule);
        }
        let mut crowded = estate.clone();
        for env in [None, Some("env=dev"), Some("env=prod"), Some("env=other")] {
            for app in [None, Some("app=a"), Some("app=b"), Some("app=other")] {
                for twin in 0..2 {
                    let labels: Vec<_> = env.into_iter().chain(app).collect();
                    crowded =
                        crowded.with_workload(&format!("{labels:?}{twin}"), "full", &labels, "");
                }
            }
        }
        let [trial] = Rulebook::of_versions([&crowded], Vec::new());
        let hosts: Vec<_> = (0..trial.hosts.all.len()).map(|it| trial.hosts.party(it)).collect();
        for demand in [Demand::Never, Demand::Only, Demand::Always] {
            let [from, to] = [(); 2].map(|()| {
                random.choice(["env=dev", "env=prod", "app=a", "env=prod,app=b"]).unwrap()
            });
            let rule = guardrail(demand, from, to, 443);
            let has = |party: &Party, labels: &str| {
                labels.split(',').all(|it| trial.hosts.all[party.place].tags.contains(it))
            };
            let is_wrong = |source: &Party, destination: &Party| {
                source.place != destination.place
                    && has(source, from) != (demand == Demand::Only)
                    && has(destination, to)
                    && (Outcome::of(&trial.allowed(source, destination), &rule.requests)
                        == Outcome::Allowed)
                        != (demand == Demand::Always)
            };
            let expected = hosts.iter().any(|source| hosts.iter().any(|it| is_wrong(source, it)));
            let status = estate.verify(std::slice::from_ref(&rule)).unwrap()[0].status;
            assert_eq!(
                status,
                if expected { Status::Broken } else { Status::Holds },
                "{demand:?} {from} {to} {}",
                json!(rules)
            );
            broken += usize::from(expected);
        }
    }
    assert!((20..115).contains(&broken), "{broken} were broken");
}
