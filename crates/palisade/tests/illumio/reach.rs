//! `palisade reach illumio`.

use std::collections::BTreeSet;

use fastrand::Rng;
use palisade_access::reach::Denials;
use palisade_illumio::Illumio;
use palisade_illumio::access::{Estate, Flow, Network, PolicyVersion, Question};
use palisade_pce_simulator::User;
use palisade_plugin::Interrupt;
use palisade_testkit::Run;
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::provisioning::open_rule;

fn link(lab: &Lab, collection: &str, body: Value) -> Value {
    json!({"href": lab.colleague("POST", collection, body)})
}

pub fn with(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

fn href(link: &Value) -> &str {
    link["href"].as_str().unwrap()
}

/// Builds a random estate, and returns its workloads and one outside address.
pub fn random_estate(lab: &Lab, random: &mut Rng) -> Vec<String> {
    let keys = ["app", "env", "role"];
    let labels = keys.map(|key| {
        ["a", "b", "c"].map(|value| link(lab, "labels", json!({"key": key, "value": value})))
    });
    let groups = [0, 1, 2].map(|key| {
        let group = |name: &str, members: Value| {
            link(
                lab,
                "sec_policy/draft/label_groups",
                with(json!({"name": format!("{name}{key}"), "key": keys[key]}), members),
            )
        };
        let inner = group("inner", json!({"labels": [labels[key][0]]}));
        group("outer", json!({"labels": [labels[key][1]], "sub_groups": [inner]}))
    });
    let ranges = json!([{"from_ip": "10.0.0.0/30"}, {"from_ip": "10.0.0.2", "exclusion": true}, {"from_ip": "192.0.2.1", "to_ip": "192.0.2.9"}]);
    let list = link(lab, "sec_policy/draft/ip_lists", json!({"name": "list", "ip_ranges": ranges}));
    let workloads: Vec<_> = (0..7)
        .map(|n| {
            let own: Vec<_> = labels.iter().filter_map(|choices| choices.get(random.usize(..4))).collect();
            link(lab, "workloads", json!({"name": format!("w{n}"), "labels": own, "interfaces": [{"name": "eth0", "address": format!("10.0.0.{n}")}]}))
        })
        .collect();
    let member = |random: &mut Rng, key: usize| match random.u8(..3) {
        0 => json!({"label_group": groups[key], "exclusion": random.u8(..4) == 0}),
        _ => json!({"label": labels[key][random.usize(..3)], "exclusion": random.u8(..4) == 0}),
    };
    let side = |random: &mut Rng| -> Value {
        let actor = |_| match random.usize(..7) {
            0 => json!({"actors": "ams"}),
            1 => json!({"ip_list": list}),
            2 => json!({"workload": workloads[random.usize(..7)]}),
            kind => member(random, (kind - 3).min(2)),
        };
        (0..2).map(actor).collect()
    };
    for n in 0..5 {
        let mut scope = || -> Value {
            let keys: Vec<_> = (0..2).filter(|_| random.bool()).collect();
            keys.into_iter().map(|key| member(random, key)).collect()
        };
        let scopes = [scope(), scope()];
        let rule_set = link(
            lab,
            "sec_policy/draft/rule_sets",
            json!({"name": format!("s{n}"), "scopes": scopes, "enabled": n > 0}),
        );
        for kind in ["sec_rules", "sec_rules", "sec_rules", "deny_rules"] {
            let base =
                if kind == "sec_rules" { open_rule() } else { json!({"override": random.bool()}) };
            let rule = json!({
                "providers": side(random), "consumers": side(random), "unscoped_consumers": random.bool(), "enabled": random.u8(..8) > 0,
                "ingress_services": [{"proto": 6, "port": random.u16(70..83), "to_port": 90}],
            });
            link(lab, &format!("{}/{kind}", href(&rule_set)), with(base, rule));
        }
    }
    lab.colleague("POST", "sec_policy", json!({}));
    workloads
        .iter()
        .map(|workload| href(workload).to_owned())
        .chain(["192.0.2.5".to_owned()])
        .collect()
}

#[test]
fn the_rules_that_match_are_those_that_the_simulator_finds() {
    let mut matched = 0;
    for seed in 0..12 {
        let lab = Lab::new();
        let ends = random_estate(&lab, &mut Rng::with_seed(seed));
        let (user, secret) = User::Viewer.key();
        let settings = Illumio {
            pce_host: lab.server.url().into(),
            org_id: Some(1),
            api_username: user.into(),
            api_secret: secret.into(),
            ..Default::default()
        };
        let estate =
            Estate::load(&settings.client(Interrupt::new()).unwrap(), PolicyVersion::Active)
                .unwrap();
        for (from, to) in ends.iter().flat_map(|from| ends.iter().map(move |to| (from, to))) {
            let kind = |end: &str| if end.starts_with('/') { "workload" } else { "external_ip" };
            let theirs = lab.get(&format!(
                "sec_policy/active/policy_check?src_{}={from}&dst_{}={to}&port=80&protocol=6",
                kind(from),
                kind(to)
            ));
            let theirs: BTreeSet<_> = theirs
                .as_object()
                .unwrap()
                .values()
                .flat_map(|rules| rules.as_array().unwrap())
                .map(href)
                .collect();
            let question = Question {
                source: from.clone(),
                destination: to.clone(),
                flow: Flow {
                    protocol: 6,
                    port: Some(80),
                    icmp_type: None,
                    icmp_code: None,
                    network: Network::Corporate,
                },
                version: PolicyVersion::Active,
                denials: Denials::Counted,
            };
            let answer = question.ask(&estate).unwrap().json;
            let ours = answer["matches"].as_array().unwrap();
            assert_eq!(
                ours.iter().map(href).collect::<BTreeSet<_>>(),
                theirs,
                "seed {seed}, {from} to {to}"
            );
            matched += ours.len();
        }
    }
    assert!(matched > 200, "only {matched} matches were compared");
}

/// Two paired hosts, `web` and `db`, and a rule set without scope.
pub fn two_hosts(modes: [&str; 2]) -> (Lab, String) {
    let lab = Lab::new();
    for (number, (name, mode)) in ["web", "db"].into_iter().zip(modes).enumerate() {
        let interfaces =
            json!([{"name": "eth0", "address": format!("10.0.{number}.1"), "cidr_block": 24}]);
        lab.pce.pair(name, &json!({"enforcement_mode": mode, "interfaces": interfaces}));
    }
    let rule_set =
        lab.colleague("POST", "sec_policy/draft/rule_sets", json!({"name": "all", "scopes": [[]]}));
    (lab, rule_set)
}

#[track_caller]
fn reach(lab: &Lab, arguments: &str, code: i32) -> Run {
    let run = lab.project.palisade(
        &["reach", "illumio"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>(),
    );
    assert_eq!(run.code, Some(code), "{arguments}:\n{run}");
    run
}

#[test]
fn modes_and_the_order_of_rules_decide() {
    let everyone = json!({"providers": [{"actors": "ams"}], "consumers": [{"actors": "ams"}], "ingress_services": [{"proto": 6}]});
    // The exit codes with no rule, then with a boundary, an allow rule and an override deny added.
    for (mode, codes) in
        [("visibility_only", [0, 0, 0, 0]), ("selective", [0, 1, 0, 1]), ("full", [1, 1, 0, 1])]
    {
        let (lab, rule_set) = two_hosts(["idle", mode]);
        let additions = [
            None,
            Some((
                "sec_policy/draft/enforcement_boundaries".to_owned(),
                with(everyone.clone(), json!({"name": "wall"})),
            )),
            Some((format!("{rule_set}/sec_rules"), open_rule())),
            Some((
                format!("{rule_set}/deny_rules"),
                with(everyone.clone(), json!({"override": true})),
            )),
        ];
        for (addition, code) in additions.into_iter().zip(codes) {
            addition.map(|(collection, body)| lab.colleague("POST", &collection, body));
            reach(&lab, "web db --port 80 --draft", code);
        }
    }
}

#[test]
fn the_answer_names_the_rule_and_the_policy_version() {
    let (lab, rule_set) = two_hosts(["full", "full"]);
    let rule = lab.colleague("POST", &format!("{rule_set}/sec_rules"), open_rule());
    reach(&lab, "web db --port 80", 1)
        .assert_says("by the active policy")
        .assert_says("none of its rules allows it");
    reach(&lab, "web db --port 80 --draft --protocol udp", 1);
    reach(&lab, "10.0.0.1 db --port 80 --draft", 0)
        .assert_says(&rule)
        .assert_never_says("assumes")
        .assert_never_says("\u{1b}");
    let verdict: Value =
        serde_json::from_str(&reach(&lab, "web db --port 80 --draft --json", 0).stdout).unwrap();
    assert_eq!(
        (&verdict["outcome"], &verdict["destination"]["rule"]),
        (&json!("allowed"), &json!(rule))
    );
    reach(&lab, "wbe db --port 80", 2).assert_says("did you mean \"web\"");
}

#[test]
fn a_verdict_that_rests_on_an_assumption_says_so() {
    let (lab, rule_set) = two_hosts(["full", "full"]);
    let any = json!({"href": lab.get("sec_policy/draft/ip_lists")[0]["href"]});
    lab.colleague(
        "POST",
        &format!("{rule_set}/sec_rules"),
        with(open_rule(), json!({"consumers": [{"ip_list": any}]})),
    );
    reach(&lab, "203.0.113.7 db --port 80 --draft", 0).assert_never_says("assumes");
    reach(&lab, "web db --port 80 --draft", 1)
        .assert_says("only by its address")
        .assert_says("must pass at both ends");
}

#[test]
fn subnets_certificates_and_moved_ports_count() {
    let (lab, rule_set) = two_hosts(["idle", "full"]);
    let add = |members: Value| {
        lab.colleague("POST", &format!("{rule_set}/sec_rules"), with(open_rule(), members))
    };
    add(json!({"ingress_services": [{"proto": 6, "port": 22}], "machine_auth": true}));
    reach(&lab, "web db --port 22 --draft", 3)
        .assert_says("only if both hosts have machine certificates");

    add(
        json!({"ingress_services": [{"proto": 6, "port": 53}], "use_workload_subnets": ["consumers"]}),
    );
    reach(&lab, "10.0.0.77 db --port 53 --draft", 0);
    reach(&lab, "10.0.9.77 db --port 53 --draft", 1);

    let service = link(
        &lab,
        "sec_policy/draft/virtual_services",
        json!({"name": "orders", "service_ports": [{"proto": 6, "port": 5432}]}),
    );
    let resolution = json!({"providers": ["virtual_services"], "consumers": ["workloads"]});
    add(
        json!({"providers": [{"virtual_service": service}], "ingress_services": [], "resolve_labels_as": resolution}),
    );
    lab.colleague("POST", "sec_policy", json!({}));
    let db = json!({"href": lab.get("workloads?hostname=db")[0]["href"]});
    let moved = json!([{"proto": 6, "port": 5432, "new_port": 6432}]);
    lab.colleague(
        "POST",
        "service_bindings",
        json!([{"virtual_service": service, "workload": db, "port_overrides": moved}]),
    );
    reach(&lab, "web db --port 6432", 0).assert_says("stands for its bound workloads");
    reach(&lab, "web db --port 5432", 1);
}
