//! What a review makes of two meshes.

use std::collections::BTreeMap;

use fastrand::Rng;
use palisade_access::review::{Forecast, Review};
use palisade_access::{Policy, Secrets};

use super::Action::{Allow, Deny};
use super::*;

fn review(mut before: Mesh, mut after: Mesh) -> Review {
    before.counterpart = Some(after.entries.clone().into());
    after.counterpart = Some(before.entries.clone().into());
    let forecast = Forecast {
        before,
        after,
        alternative: None,
        causes: BTreeMap::new(),
        unproved: BTreeMap::new(),
    };
    Review::of_forecast(&forecast, Secrets::Hidden)
}

/// Each change, as `kind source destination example`.
fn changes(default: Action, before: &[Json], after: &[Json]) -> Vec<String> {
    let mut changes = review(mesh(default, before), mesh(default, after)).changes;
    changes.sort();
    let line = |it: palisade_access::review::Change| {
        format!(
            "{:?} {} {} {}",
            it.kind,
            it.source,
            it.destination,
            it.example.map(|it| it.text).unwrap_or_default()
        )
    };
    changes.into_iter().map(|it| line(it).trim_end().to_owned()).collect()
}

#[test]
fn permissions_are_compared_as_sets_of_requests() {
    let allow = |http: Json| vec![("allow", http)];
    let under = |prefix: &str| json!({"PathPrefix": prefix});
    let by = |methods: &[&str]| json!({"Methods": methods});
    let matching = |expression: &str| json!({"PathRegex": expression});
    let header = |matcher: Json| json!({"Header": [matcher]});
    for (before, after, expected) in [
        (allow(by(&["GET", "POST"])), vec![("allow", by(&["POST"])), ("allow", by(&["GET"]))], ""),
        (allow(under("/v1")), allow(matching("/v1.*")), ""),
        (
            allow(matching(r"/(a|b)/\d+")),
            vec![("allow", matching("/a/[0-9]+")), ("allow", matching(r"/b/\d\d*"))],
            "",
        ),
        (allow(under("/a")), vec![("allow", under("/a")), ("deny", under("/a/x"))], ""),
        (allow(under("/")), allow(header(json!({"Name": "Host", "Present": true}))), ""),
        (allow(by(&["GET"])), allow(header(json!({"Name": ":method", "Exact": "GET"}))), ""),
        (allow(under("/v1")), allow(under("/v1/")), "Narrows web db"),
        (allow(under("/v1")), allow(json!({"PathExact": "/v1?x"})), "Closes web db"),
        (allow(by(&["GET"])), allow(by(&["GET", "PUT"])), "Widens web db PUT /"),
        (allow(matching("/u/[0-9]+")), allow(matching("/u/[0-9a-f]+")), "Widens web db GET /u/a"),
        (
            vec![("deny", under("/a/x")), ("allow", under("/a"))],
            allow(under("/a")),
            "Widens web db GET /a/x",
        ),
        (
            allow(header(json!({"Name": "x-key", "Exact": "old"}))),
            allow(header(json!({"Name": "x-key", "Exact": "hush"}))),
            "Widens web db GET /, with x-key: (hidden)",
        ),
        (
            allow(header(json!({"Name": "x-key", "Exact": "old"}))),
            allow(header(json!({"Name": "x-key", "Present": true}))),
            "Widens web db GET /, with x-key: a",
        ),
        (allow(matching("/.*a.{24}")), allow(matching("/.*a.{23}.")), "Unknown web db"),
        (allow(under("/a")), allow(matching(r"/a\C")), "Unknown web db"),
    ] {
        let found = changes(Deny, &[permitting(&before)], &[permitting(&after)]);
        assert_eq!(found.join("; "), expected, "{before:?} to {after:?}");
    }
}

#[test]
fn entries_besides_intentions_count() {
    let (http, tcp) = (defaults(json!({"Protocol": "http"})), defaults(json!({"Protocol": "tcp"})));
    let permissive =
        json!({"Kind": "proxy-defaults", "Name": "global", "MutualTLSMode": "permissive"});
    let strict = defaults(json!({"MutualTLSMode": "strict"}));
    let [allow, deny, from_west, from_group] = intentions(&[
        "web db allow",
        "web db deny",
        "peer:west/* * allow",
        "sameness-group:shops/till db allow",
    ])
    .try_into()
    .unwrap();
    let export = json!({"Kind": "exported-services", "Name": "default", "Services": [{"Name": "db", "Consumers": [{"Peer": "west"}]}]});
    let group = |peer: &str| json!({"Kind": "sameness-group", "Name": "shops", "Members": [{"Peer": peer}]});
    let (guarded, guarded_deny) = (with_jwt(allow.clone()), with_jwt(deny.clone()));
    let no_jwt = "GET /, without a valid JWT of okta";
    for (default, before, after, expected) in [
        (Deny, vec![&http, &guarded], vec![&http, &allow], format!("Widens web db {no_jwt}")),
        (Deny, vec![&http, &guarded], vec![&tcp, &guarded], format!("Widens web db {no_jwt}")),
        (Allow, vec![&http, &deny], vec![&http, &guarded_deny], format!("Opens web db {no_jwt}")),
        (Deny, vec![&tcp, &allow], vec![&http, &allow], String::new()),
        (Deny, vec![&strict], vec![&strict, &permissive], "Opens * (without mTLS) * GET /".into()),
        (
            Deny,
            vec![&strict, &permissive],
            vec![&permissive],
            "Opens * (without mTLS) db GET /".into(),
        ),
        (Deny, vec![&from_west], vec![&from_west, &export], "Opens peer:west/* db GET /".into()),
        (Allow, vec![], vec![&export], "Opens peer:west/* db GET /".into()),
        (Deny, vec![&allow], vec![&allow, &export], String::new()),
        (
            Deny,
            vec![&from_group, &group("north")],
            vec![&from_group, &group("south")],
            "Opens peer:south/till db GET /; Closes peer:north/till db".into(),
        ),
    ] {
        let [before, after] = [before, after].map(|it| it.into_iter().cloned().collect::<Vec<_>>());
        assert_eq!(
            changes(default, &before, &after).join("; "),
            expected,
            "{before:?} to {after:?}"
        );
    }
}

#[test]
fn a_name_that_is_an_expression_counts_for_all_that_it_matches() {
    let [before, after] = [&["a+ db deny", "a. db deny"][..], &["a. db deny"]].map(intentions);
    assert_eq!(changes(Allow, &before, &after), ["Opens a db GET /"]);
}

#[test]
fn a_jwt_that_was_not_read_may_be_lost_with_the_protocol_or_weaken_a_deny() {
    let [http, tcp] = ["http", "tcp"].map(|it| defaults(json!({"Protocol": it})));
    let deny = intentions(&["web db deny"]).remove(0);
    for (default, before, after, may_open) in [
        (Deny, vec![http.clone()], vec![tcp.clone()], true),
        (Deny, vec![tcp], vec![http.clone()], false),
        (Allow, vec![http.clone()], vec![http.clone(), deny.clone()], true),
        (Deny, vec![http.clone()], vec![http, deny], false),
    ] {
        let partial = |entries: &[Json]| Mesh { is_partial: true, ..mesh(default, entries) };
        let changes = review(partial(&before), partial(&after)).changes;
        assert_eq!(
            changes.iter().any(|it| it.kind.may_open()),
            may_open,
            "{before:?} to {after:?}"
        );
    }
}

/// Whatever changes for some pair is reported for that pair or for the wildcard that stands for it,
/// and nothing else is.
#[test]
fn classes_stand_for_every_pair() {
    let mut random = Rng::with_seed(1);
    let sources = ["a", "b", "ab", "a.", ".b", "*", "peer:p/a", "peer:p/*"];
    let mut reported = 0;
    for round in 0..300 {
        let mut line = |_| {
            let (source, destination) =
                (sources[random.usize(..sources.len())], ["x", "y", "z", "*"][random.usize(..4)]);
            format!("{source} {destination} {}", ["allow", "deny"][random.usize(..2)])
        };
        let lines: Vec<_> = (0..8).map(&mut line).collect();
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let default = [Allow, Deny][round % 2];
        let [before, after] = [&lines[..6], &lines[2..]].map(|it| mesh(default, &intentions(it)));
        let review = review(before.clone(), after.clone());
        let gains = |source: &str, destination: &str| {
            let [old, new] =
                [&before, &after].map(|it| it.allowed(&service(source), &service(destination)));
            !new.without(&old).is_empty().unwrap()
        };
        let opening: Vec<_> = review.changes.iter().filter(|it| it.kind.may_open()).collect();
        assert!(opening.iter().all(|it| gains(&it.source, &it.destination)), "{lines:?}");
        for source in ["a", "b", "ab", "ac", "cb", "cc", "peer:p/a", "peer:p/c"] {
            for destination in ["x", "y", "z", "other"].into_iter().filter(|it| gains(source, it)) {
                let caller = service(source);
                let covers = |it: &&&palisade_access::review::Change| {
                    let named = service(&it.source);
                    [destination, "*"].contains(&it.destination.as_str())
                        && (caller.patterns().contains(&named) || named.resembles(&caller))
                };
                assert!(
                    opening.iter().any(|it| covers(&it)),
                    "{source} => {destination} under {default:?} in {lines:?}"
                );
            }
        }
        reported += opening.len();
    }
    assert!(reported > 200, "only {reported} openings were compared");
}

#[test]
fn wildcards_at_both_ends_do_not_cost_their_product() {
    let callers = (0..200).map(|n| format!("a{n} * allow"));
    let lines: Vec<_> = callers.chain((0..2000).map(|n| format!("* b{n} deny"))).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    let [whole, callers] = [&lines[..], &lines[..200]].map(|it| mesh(Deny, &intentions(it)));
    assert!(draw(&whole, &empty_catalog()).unwrap().findings.len() < 210);
    let review = review(whole, callers);
    let [change] = review.changes.as_slice() else { panic!("{} changes", review.changes.len()) };
    assert!(change.kind.may_open());
    assert_eq!(
        (review.classes[&change.source].len(), review.classes[&change.destination].len()),
        (200, 2000)
    );
}
