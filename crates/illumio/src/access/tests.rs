//! The model of a PCE, without a server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use palisade_access::reach::Denials;
use palisade_access::review::{Forecast, Review};
use palisade_access::{Outcome, Policy, Secrets};
use palisade_model::Json;
use serde_json::json;

use super::*;
use crate::policy::{Boundary, DenyRule, IpList, Label, Rule, RuleSet, Service};

const POLICY: &str = "/orgs/1/sec_policy/draft";

pub(super) fn label(text: &str) -> Json {
    json!({"href": format!("/orgs/1/labels/{text}")})
}

pub(super) fn labelled(text: &str) -> Json {
    json!([{"label": label(text)}])
}

pub(super) fn from_list() -> Json {
    json!([{"ip_list": {"href": format!("{POLICY}/ip_lists/1")}}])
}

impl Estate {
    pub(super) fn with_workload(
        mut self,
        name: &str,
        mode: &str,
        labels: &[&str],
        address: &str,
    ) -> Self {
        for text in labels {
            let (key, value) = text.split_once('=').unwrap();
            self.add::<Label>(&json!({"href": label(text)["href"], "key": key, "value": value}))
                .unwrap();
        }
        let (href, labels) = (
            format!("/orgs/1/workloads/{name}"),
            Vec::from_iter(labels.iter().map(|it| label(it))),
        );
        let workload = json!({"href": href, "name": name, "labels": labels, "enforcement_mode": mode, "ven": {"href": "ven"}, "interfaces": [{"address": address}]});
        self.workloads.insert(href, Arc::new(serde_json::from_value(workload).unwrap()));
        self
    }

    /// A rule from all to all on 443/tcp, less what `changes` says. With `override` it is a deny rule.
    pub(super) fn with_rule(mut self, number: usize, changes: Json) -> Self {
        self.add::<RuleSet>(
            &json!({"href": format!("{POLICY}/rule_sets/1"), "name": "all", "scopes": [[]]}),
        )
        .unwrap();
        let collection = if changes.get("override").is_some() { "deny_rules" } else { "sec_rules" };
        let mut rule = json!({
            "href": format!("{POLICY}/rule_sets/1/{collection}/{number}"), "enabled": true, "consumers": [{"actors": "ams"}],
            "providers": [{"actors": "ams"}], "ingress_services": [{"proto": 6, "port": 443}],
        });
        rule.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        if collection == "deny_rules" {
            self.add::<DenyRule>(&rule)
        } else {
            self.add::<Rule>(&rule)
        }
        .unwrap();
        self
    }

    pub(super) fn with_list(mut self, ranges: &[&str], names: &[&str]) -> Self {
        let ranges = Vec::from_iter(ranges.iter().map(|it| json!({"from_ip": it})));
        let names = Vec::from_iter(names.iter().map(|it| json!({"fqdn": it})));
        self.add::<IpList>(&json!({"href": format!("{POLICY}/ip_lists/1"), "name": "partners", "ip_ranges": ranges, "fqdns": names})).unwrap();
        self
    }

    fn with_service(mut self, ports: Json) -> Self {
        self.add::<Service>(
            &json!({"href": format!("{POLICY}/services/1"), "service_ports": [ports]}),
        )
        .unwrap();
        self.with_rule(1, json!({"consumers": labelled("role=web"), "ingress_services": [{"href": format!("{POLICY}/services/1")}]}))
    }
}

pub(super) fn shop() -> Estate {
    Estate::default().with_workload("web", "idle", &["role=web"], "10.0.0.1").with_workload(
        "db",
        "full",
        &["role=db"],
        "10.0.0.2",
    )
}

fn review(before: &Estate, after: &Estate) -> Review {
    let [before, after] = Rulebook::of_versions([before, after], Vec::new());
    Review::of_forecast(
        &Forecast {
            before,
            after,
            alternative: None,
            causes: BTreeMap::new(),
            unproved: BTreeMap::new(),
        },
        Secrets::Hidden,
    )
}

#[test]
fn names_icmp_networks_users_and_addresses_are_compared() {
    let web = |mut changes: Json| {
        changes["consumers"] = labelled("role=web");
        shop().with_rule(1, changes)
    };
    let limited = |group: &str| web(json!({"consuming_security_principals": [{"name": group}]}));
    let outbound = |names: &[&str]| {
        shop()
            .with_list(&[], names)
            .with_rule(1, json!({"consumers": labelled("role=db"), "providers": from_list()}))
    };
    let inbound = |range: &str| {
        shop().with_list(&[range], &[]).with_rule(1, json!({"consumers": from_list()}))
    };
    let ping = |icmp_type: Json| shop().with_service(json!({"proto": 1, "icmp_type": icmp_type}));
    let split = json!({"ingress_services": [{"proto": 6, "port": 80}, {"proto": 6, "port": 81, "to_port": 90}]});
    let whole = json!({"ingress_services": [{"proto": 6, "port": 80, "to_port": 90}]});
    let path = "role=web (web) => role=db (db) on";
    for (before, after, expected) in [
        (web(whole), web(split), String::new()),
        (outbound(&["a.example"]), outbound(&["a.example", "*.example.net"]), "Opens role=db (db) => *.example.net on 443/tcp: 443/tcp".into()),
        (outbound(&["*.example"]), outbound(&["*.example", "A.example"]), String::new()),
        (ping(json!(8)), ping(json!(13)), format!("Opens {path} icmp type 13: icmp type 13 code 0; Closes {path} icmp type 8: ")),
        (ping(json!(null)), ping(json!(255)), format!("Closes {path} icmp types 0-254: ")),
        (web(json!({})), web(json!({"network_type": "all"})), format!("Widens {path} 443/tcp: 443/tcp, when the host is off the corporate network")),
        (limited("clerks"), limited("guests"), format!("Widens {path} 443/tcp: 443/tcp, when the user is in the group guests")),
        (web(json!({})), limited("clerks"), format!("Narrows {path} 443/tcp: ")),
        (inbound("192.0.2.0/25"), inbound("192.0.2.0/24"), "Opens addresses in partners (192.0.2.128-192.0.2.255) => role=db (db) on 443/tcp: 443/tcp".into()),
        (
            web(json!({})),
            web(json!({})).with_workload("web", "idle", &["role=web"], "10.9.9.9"),
            "Opens role=web (web at 10.9.9.9) => role=db (db) on 443/tcp: 443/tcp; Closes role=web (web at 10.0.0.1) => role=db (db) on 443/tcp: ".into(),
        ),
        (
            shop(),
            web(json!({"providers": [{"virtual_server": {"href": "/lb"}}]})),
            "Opens role=web (web) => the virtual server /lb on 443/tcp: 443/tcp".into(),
        ),
    ] {
        let mut changes = review(&before, &after).changes;
        changes.sort();
        let lines = changes.into_iter().map(|it| {
            format!("{:?} {} => {}: {}", it.kind, it.source, it.destination, it.example.map(|it| it.text).unwrap_or_default())
        });
        assert_eq!(lines.collect::<Vec<_>>().join("; "), expected);
    }
}

#[test]
fn an_inverted_side_is_unknown_for_every_host() {
    let rule = json!({"consumers": from_list(), "all_ips_except_for_in_consumers": true});
    let except = |range: &str| shop().with_list(&[range], &[]).with_rule(1, rule.clone());
    for source in ["web", "192.0.2.1", "203.0.113.1"] {
        let network = Network::Corporate;
        let question = Question {
            source: source.into(),
            destination: "db".into(),
            flow: Flow { protocol: 6, port: Some(443), icmp_type: None, icmp_code: None, network },
            version: PolicyVersion::Active,
            denials: Denials::Counted,
        };
        let answer = question.ask(&except("192.0.2.0/24")).unwrap();
        assert_eq!(answer.outcome, Outcome::Unknown, "{source}");
    }
    assert!(!review(&except("192.0.2.0/24"), &except("192.0.2.0/25")).changes.is_empty());
}

#[test]
fn an_end_may_be_labels_a_glob_or_a_domain_name() {
    let estate = shop()
        .with_workload("web-2", "idle", &["role=web", "env=dev"], "10.0.0.3")
        .with_list(&[], &["*.example.net"])
        .with_rule(1, json!({"consumers": labelled("env=dev")}))
        .with_rule(2, json!({"consumers": labelled("role=db"), "providers": from_list()}));
    let ask = |source: &str, destination: &str| {
        let flow = Flow {
            protocol: 6,
            port: Some(443),
            icmp_type: None,
            icmp_code: None,
            network: Network::Corporate,
        };
        let (source, destination) = (source.into(), destination.into());
        Question {
            source,
            destination,
            flow,
            version: PolicyVersion::Active,
            denials: Denials::Counted,
        }
        .ask(&estate)
    };
    for (source, destination, expected, named) in [
        ("role=web", "role=db", Outcome::Allowed, "(web-2) => role=db (db): allowed by all"),
        ("role=web,env=dev", "db", Outcome::Allowed, "web-2"),
        ("*", "db", Outcome::Allowed, "web-2"),
        ("role=db", "web*", Outcome::Denied, "no rule allows it"),
        ("db", "shop.example.net", Outcome::Allowed, "allow rule"),
        (
            "db",
            "203.0.113.1",
            Outcome::Unknown,
            "a domain name in partners resolves to the address",
        ),
    ] {
        let answer = ask(source, destination).unwrap();
        assert_eq!(answer.outcome, expected, "{source} => {destination}");
        assert!(answer.lines.concat().contains(named), "{:?}", answer.lines);
    }
    assert!(
        ask("role=wbe", "db").err().unwrap().to_string().ends_with("did you mean \"role=web\"?")
    );
}

#[test]
fn a_boundary_ignores_the_domain_names_of_an_ip_list() {
    let ask = |ranges: &[&str], destination: &str| {
        let mut estate = Estate::default()
            .with_workload("web", "selective", &["role=web"], "10.0.0.1")
            .with_list(ranges, &["api.example.com"]);
        let boundary = json!({
            "href": format!("{POLICY}/enforcement_boundaries/1"), "name": "outbound", "enabled": true,
            "consumers": [{"actors": "ams"}], "providers": from_list(), "ingress_services": [{"proto": 6, "port": 443}],
        });
        estate.add::<Boundary>(&boundary).unwrap();
        let network = Network::Corporate;
        let question = Question {
            source: "web".into(),
            destination: destination.into(),
            flow: Flow { protocol: 6, port: Some(443), icmp_type: None, icmp_code: None, network },
            version: PolicyVersion::Active,
            denials: Denials::Counted,
        };
        question.ask(&estate).unwrap().outcome
    };
    assert_eq!(ask(&[], "api.example.com"), Outcome::Allowed);
    assert_eq!(ask(&[], "203.0.113.1"), Outcome::Allowed);
    assert_eq!(ask(&["192.0.2.0/24"], "192.0.2.1"), Outcome::Denied);
    // The name may resolve to one of the list's addresses.
    assert_eq!(ask(&["192.0.2.0/24"], "api.example.com"), Outcome::Unknown);
    assert_eq!(ask(&["0.0.0.0/0"], "api.example.com"), Outcome::Denied);
}

/// `app` labels make many narrow groups, and `env` labels a few broad ones.
fn random_estate(random: &mut Rng, rules: usize) -> Estate {
    let mut estate = Estate::default();
    for number in 0..60 {
        let labels = [format!("app={}", number % 55), format!("env={}", number % 2)];
        let mode = ["full", "full", "selective", "idle"][random.usize(..4)];
        estate = estate.with_workload(
            &format!("w{number}"),
            mode,
            &[&labels[0], &labels[1]],
            &format!("10.0.0.{number}"),
        );
    }
    for number in 0..55 {
        let own = labelled(&format!("app={number}"));
        estate = estate.with_rule(100 + number, json!({"consumers": own, "providers": own}));
    }
    for number in 0..rules {
        let mut side = || match random.u8(..3) {
            0 => json!([{"actors": "ams"}]),
            1 => labelled(&format!("env={}", random.u8(..2))),
            _ => labelled(&format!("app={}", random.u8(..55))),
        };
        let mut rule = json!({"consumers": side(), "providers": side(), "ingress_services": [{"proto": 6, "port": random.u8(1..3)}]});
        if random.u8(..3) == 0 {
            rule["override"] = random.bool().into();
        }
        estate = estate.with_rule(number, rule);
    }
    estate
}

#[test]
fn the_narrowest_path_that_holds_a_pair_has_its_access() {
    for seed in 0..4 {
        let [before, after] = [4, 7].map(|rules| random_estate(&mut Rng::with_seed(seed), rules));
        let [before, after] = Rulebook::of_versions([&before, &after], Vec::new());
        let mut paths = Rulebook::paths(&[&before, &after]).unwrap();
        paths.sort_by_key(|it| it.source.members.len());
        let mut seen = BTreeSet::new();
        for path in &paths {
            for (from, to) in path
                .source
                .members
                .iter()
                .flat_map(|from| path.destination.members.iter().map(move |to| (from, to)))
            {
                if from.place != to.place && seen.insert((from.place, to.place)) {
                    for rules in [&before, &after] {
                        assert_eq!(
                            rules.allowed(from, to),
                            rules.allowed(&path.pair.0, &path.pair.1),
                            "seed {seed}: {from} => {to}"
                        );
                    }
                }
            }
        }
        assert!(
            seen.len() >= 60 * 59 && paths.len() < seen.len(),
            "{} paths for {} pairs",
            paths.len(),
            seen.len()
        );
    }
}

#[test]
fn an_all_to_all_rule_is_one_path_however_the_workloads_are_labelled() {
    let add = |estate: Estate, number: usize| {
        estate.with_workload(&format!("w{number}"), "full", &[&format!("app={number}")], "")
    };
    let estate = (0..2000).fold(Estate::default(), add);
    let opened = estate.clone().with_rule(1, json!({}));
    assert_eq!(review(&estate, &opened).changes.len(), 1);
    assert_eq!(draw(&opened, PolicyVersion::Active).unwrap().edges.len(), 1);
}
