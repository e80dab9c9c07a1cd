//! Suggested rules and broken flows, without a server.

use palisade_access::guardrails::Demand;
use palisade_access::review::Forecast;
use palisade_access::traffic::{Advice, Breakage, Declared, Fate, Source};
use serde_json::json;

use super::*;
use crate::access::guardrails::tests::guardrail;
use crate::access::tests::{from_list, labelled, shop};

fn flow(from: &str, to: &str, port: u16) -> Call {
    Call {
        protocol: Some("tcp".into()),
        port: Some(port),
        result: Fate::Passed,
        ..Call::between(from, to)
    }
}

fn evidence(calls: &[Call]) -> Evidence {
    let source = Source::new(Platform::Illumio, SourceKind::Flows, "test");
    Evidence::new(vec![Source { calls: calls.into(), ..source }])
}

fn suggest(estate: &Estate, calls: &[Call]) -> (Vec<String>, Advice) {
    let mut advice = Advice::default();
    let rules = estate.suggest(&evidence(calls), &[], Declared::List, &mut advice);
    let describe = |it: &SuggestedRule| {
        format!(
            "{} > {} on {}",
            it.consumers.describe(),
            it.providers.describe(),
            it.services.len()
        )
    };
    (rules.iter().map(describe).collect(), advice)
}

fn watched() -> Estate {
    let hosts = [("web", "role=web"), ("web2", "role=web"), ("db", "role=db")];
    hosts.iter().zip(1..).fold(Estate::default(), |estate, ((name, role), number)| {
        estate.with_workload(
            name,
            "visibility_only",
            &["app=shop", role],
            &format!("10.0.0.{number}"),
        )
    })
}

#[test]
fn rules_go_by_labels_unless_that_would_outrank_a_deny() {
    let calls = [
        flow("web", "db", 443),
        flow("10.0.0.1", "db", 80),
        flow("192.0.2.1", "web", 80),
        flow("192.0.2.2", "web", 80),
    ];
    let outside = "192.0.2.1, 192.0.2.2 > app=shop role=web on 1";
    assert_eq!(
        suggest(&watched(), &calls).0,
        ["app=shop role=web > app=shop role=db on 2", outside]
    );

    let from_web2 =
        json!({"override": false, "consumers": [{"workload": {"href": "/orgs/1/workloads/web2"}}]});
    let (rules, advice) = suggest(
        &watched().with_rule(1, from_web2),
        &[flow("web", "db", 443), flow("web2", "db", 443)],
    );
    assert_eq!((rules, advice.set_aside.len()), (vec!["web > db on 1".into()], 1));
}

#[test]
fn no_suggested_rule_breaks_a_guardrail() {
    let suggest = |from: &str, port: u16| {
        let guardrails = [guardrail(Demand::Never, from, "db", port)];
        let (evidence, mut advice) = (evidence(&[flow("web", "db", 443)]), Advice::default());
        let rules = watched().suggest(&evidence, &guardrails, Declared::List, &mut advice);
        (Vec::from_iter(rules.iter().map(|it| it.consumers.describe())), advice.set_aside.len())
    };
    assert_eq!(suggest("web", 443), (vec![], 1));
    // A rule by labels would also let web2 through.
    assert_eq!(suggest("web2", 443), (vec!["web".into()], 0));
    assert_eq!(suggest("web2", 22), (vec!["app=shop role=web".into()], 0));
}

#[test]
fn a_rule_is_unused_only_if_all_its_hosts_report() {
    let estate = watched()
        .with_rule(1, json!({"consumers": labelled("role=web"), "providers": labelled("role=db")}));
    let (_, advice) = suggest(&estate, &[flow("web", "db", 80)]);
    assert_eq!(
        (advice.unused.len(), Vec::from_iter(advice.without_evidence)),
        (0, vec!["web2".into()])
    );
    assert_eq!(
        suggest(&estate, &[flow("web", "db", 80), flow("web2", "db", 80)]).1.unused.len(),
        1
    );
    let (rules, advice) = suggest(&estate, &[flow("web", "db", 443), flow("web2", "db", 443)]);
    assert_eq!((rules.len(), advice.unused.len(), advice.already_granted), (0, 0, 2));
}

#[test]
fn a_flow_breaks_with_the_address_or_the_domain_that_allowed_it() {
    let estate = |ranges, names| {
        shop().with_list(ranges, names).with_rule(1, json!({"providers": from_list()}))
    };
    let by_name =
        Call { domain: Some("api.example.com".into()), ..flow("db", "198.51.100.1", 443) };
    let calls = [flow("db", "192.0.2.1", 443), flow("db", "192.0.2.200", 443), by_name];
    let versions =
        [&estate(&["192.0.2.0/24"], &["*.example.com"]), &estate(&["192.0.2.0/25"], &[])];
    let [before, after] = Rulebook::of_versions(versions, Vec::new());
    let (causes, unproved) = Default::default();
    let mut breakage = Breakage::default();
    breakage.add_forecast(
        &Forecast { before, after, alternative: None, causes, unproved },
        &evidence(&calls),
    );
    let broken =
        breakage.breaks.iter().chain(&breakage.may_break).map(|it| it.destination.as_str());
    assert_eq!(Vec::from_iter(broken), ["192.0.2.200", "198.51.100.1"]);
}
