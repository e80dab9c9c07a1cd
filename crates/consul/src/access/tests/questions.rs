//! What `reach` and `map` make of one mesh.

use palisade_access::map::FindingKind;

use super::Action::{Allow, Deny};
use super::*;

#[test]
fn callers_are_matched_as_by_envoy() {
    use Outcome::{Allowed, Denied, Unknown};
    for (default, lines, source, expected) in [
        (Deny, &["sh.p db allow"][..], "shop", Allowed),
        (Deny, &["sh.p db allow"], "shoop", Denied),
        (Deny, &["sh.p db allow", "shop db deny"], "shop", Allowed),
        (Allow, &["api|web db deny"], "web", Allowed),
        (Deny, &["(api|web) db allow"], "web", Allowed),
        (Deny, &["* * allow"], "peer:west/web", Denied),
        (Allow, &["* * deny"], "peer:west/web", Allowed),
        (Allow, &["peer:west/* db deny"], "peer:west/web", Denied),
        (Deny, &["* db deny", "metrics * allow"], "metrics", Unknown),
        (Deny, &["* db allow", "metrics * deny"], "metrics", Allowed),
        (Deny, &["metrics db deny", "metrics * allow"], "metrics", Denied),
    ] {
        assert_eq!(
            outcome(&mesh(default, &intentions(lines)), source, "db"),
            expected,
            "{source} in {lines:?}"
        );
    }
    for (version, expected) in
        [("1.7.3", [Denied, Denied]), ("2.0.1", [Unknown, Unknown]), ("2.1.0", [Denied, Unknown])]
    {
        let entries = intentions(&["sh.p db allow", "* db deny", "metrics * allow"]);
        let mesh = Mesh { release: Release::parse(version).unwrap(), ..mesh(Deny, &entries) };
        assert_eq!(["shop", "metrics"].map(|it| outcome(&mesh, it, "db")), expected, "{version}");
    }
}

#[test]
fn what_was_not_read_is_never_a_denial() {
    let entries = intentions(&["sameness-group:shops/till db allow", "web db deny"]);
    let unknown_default = Mesh { default_policy: None, ..mesh(Deny, &entries) };
    assert_eq!(
        ["api", "web"].map(|it| outcome(&unknown_default, it, "db")),
        [Outcome::Unknown, Outcome::Denied]
    );
    let mut unread_group = mesh(Deny, &entries);
    unread_group.entries.unread.insert(Kind::SamenessGroup);
    assert_eq!(outcome(&unread_group, "peer:north/till", "db"), Outcome::Unknown);
    let permissive = mesh(Deny, &[defaults(json!({"MutualTLSMode": "permissive"}))]);
    assert_eq!(outcome(&permissive, "web", "db"), Outcome::Partial);
}

#[test]
fn a_pattern_lists_those_that_a_wildcard_or_the_default_lets_in() {
    let catalog = ["dmz-a", "dmz-b", "web", "db"].map(service).into();
    for (default, lines, ends, expected) in [
        (Deny, &["dmz-a db allow", "web * allow"][..], ["*", "db"], "dmz-a db, web db"),
        (Deny, &["dmz-a db allow", "web * allow"], ["dmz-*", "db"], "dmz-a db"),
        (Deny, &["* db allow", "dmz-a db deny"], ["dmz-*", "db"], "dmz-* (any other) db, dmz-b db"),
        (Deny, &["dmz.x db allow"], ["dmz-*", "db"], "dmz-x db"),
        (Deny, &["x.+ db allow"], ["*-eu", "db"], "x-eu db"),
        (Deny, &["web Payments allow"], ["web", "pay*"], "web Payments"),
        (Deny, &["peer:west/web db allow"], ["*", "db"], "peer:west/web db"),
        (Allow, &["web db deny"], ["web", "d*"], "web d* (any other), web dmz-a, web dmz-b"),
        (Deny, &["dmz-a db allow"], ["office-*", "db"], ""),
    ] {
        let answer = question(ends[0], ends[1], HttpRequest::default())
            .list(&mesh(default, &intentions(lines)), &catalog)
            .unwrap()
            .answer;
        let allowed =
            answer.json["paths"].as_array().unwrap().iter().filter(|it| it["outcome"] == "allowed");
        let paths: Vec<_> = allowed
            .map(|it| ["source", "destination"].map(|key| it[key].as_str().unwrap()).join(" "))
            .collect();
        assert_eq!(paths.join(", "), expected, "{ends:?} in {lines:?}");
        assert_eq!(
            answer.outcome,
            if expected.is_empty() { Outcome::Denied } else { Outcome::Allowed }
        );
    }
}

#[test]
fn each_way_around_a_deny_is_a_finding() {
    let admin = permitting(&[
        ("deny", json!({"PathPrefix": "/admin"})),
        ("allow", json!({"PathPrefix": "/"})),
    ]);
    let allow_list = permitting(&[
        ("deny", json!({"PathPrefix": "/admin"})),
        ("allow", json!({"PathExact": "/shop"})),
    ]);
    let merging = json!({"Kind": "mesh", "Name": "mesh", "HTTP": {"Incoming": {"RequestNormalization": {"MergeSlashes": true}}}});
    let [deny, deny_all, metrics] =
        intentions(&["web db deny", "* db deny", "metrics * allow"]).try_into().unwrap();
    let (http, guarded) = (defaults(json!({"Protocol": "http"})), with_jwt(deny));
    for (version, default, entries, expected) in [
        ("1.16.4", Deny, vec![&admin], "as in //admin or /%61dmin or /x/../admin."),
        ("1.20.1", Deny, vec![&admin], "as in //admin."),
        ("1.20.1", Deny, vec![&admin, &merging], ""),
        ("1.16.4", Deny, vec![&allow_list], ""),
        ("1.16.4", Allow, vec![&http, &guarded], "by sending no JWT"),
        ("1.16.4", Deny, vec![&http, &guarded], ""),
        ("1.16.4", Allow, vec![&deny_all], "by calling from any peer"),
        ("1.16.4", Deny, vec![&deny_all], ""),
        ("1.16.4", Deny, vec![&deny_all, &metrics], "also follows metrics => * (allow)"),
        ("1.16.4", Deny, vec![&defaults(json!({"MutualTLSMode": "permissive"}))], "without mTLS"),
    ] {
        let entries: Vec<_> = entries.into_iter().cloned().collect();
        let mesh = Mesh { release: Release::parse(version).unwrap(), ..mesh(default, &entries) };
        let findings = draw(&mesh, &empty_catalog()).unwrap().findings.into_iter();
        let found: String =
            findings.filter(|it| it.kind == FindingKind::Bypass).map(|it| it.text).collect();
        assert!(
            found.contains(expected) && found.is_empty() == expected.is_empty(),
            "{found:?} in {entries:?}"
        );
    }
}

#[test]
fn the_placeholder_is_no_caller() {
    let entry = with_jwt(intentions(&["palisade.placeholder.invalid db deny"]).remove(0));
    let mesh = mesh(Allow, &[entry]);
    let question =
        Question { denials: Denials::Listed, ..question("*", "db", HttpRequest::default()) };
    let listing = question.list(&mesh, &BTreeSet::new()).unwrap().answer.json;
    let map = json!(draw(&mesh, &empty_catalog()).unwrap());
    assert!(!format!("{listing}{map}").contains("placeholder"), "{listing}{map}");
}
