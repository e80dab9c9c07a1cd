use palisade_access::guardrails::Selector;
use serde_json::json;

use super::*;
use crate::access::Action;
use crate::rights::tests::estate;

/// Each breach as `new` or `old`, the holder and the right.
fn breaches(demand: Demand, from: Member, [now, before]: [&str; 2]) -> String {
    let holders = json!({
        "roles": {"ops": {"Policies": ["wide"]}},
        "tokens": {"vault": {"Roles": ["ops"]}, "app": {"Policies": ["app"]}},
    });
    let wide = r#"key_prefix "secrets/" { policy = "write" }"#;
    let [now, before] =
        [now, before].map(|it| estate(Action::Deny, &[("wide", wide), ("app", it)], &holders));
    let secrets =
        Member::Rights { access: Access::Write, resource: Resource::Key, glob: "secrets/*".into() };
    let [from, to] = [from, secrets].map(|member| {
        vec![Selector { member, text: String::new(), place: String::new(), similar_group: None }]
    });
    let (name, place) = Default::default();
    let guardrail = Guardrail {
        name,
        place,
        demand,
        from,
        to,
        requests: Requests::all(),
        exceptions: Vec::new(),
    };
    let judgement =
        judge(&[&now, &before], &[guardrail], &Causes::new(), Vec::new()).unwrap().remove(0);
    let line = |it: &Breach| {
        format!("{} {} {}", if it.is_new { "new" } else { "old" }, it.source, it.destination)
    };
    judgement.breaches.iter().map(line).collect::<Vec<_>>().join("; ").replace('"', "'")
}

#[test]
fn every_name_under_a_prefix_counts_and_so_does_writing_acls() {
    let (vault, ops) = (|| Member::Token("Vault".into()), || Member::Role("ops".into()));
    let all = r#"key_prefix "" { policy = "write" }"#;
    let all_but = |prefix: &str| format!(r#"{all} key_prefix "{prefix}" {{ policy = "deny" }}"#);
    let one = r#"key "secrets/db" { policy = "write" }"#;
    for (demand, from, rules, expected) in [
        (Demand::Only, vault(), ["", ""], ""),
        (Demand::Only, ops(), [&all_but("secrets/"), ""], ""),
        (Demand::Only, vault(), [one, ""], "new token 'app' write key 'secrets/db'"),
        (Demand::Only, vault(), [one, all], "old token 'app' write key 'secrets/db'"),
        (Demand::Only, vault(), [r#"acl = "write""#, ""], "new token 'app' write acl"),
        (
            Demand::Only,
            vault(),
            [all, &all_but("secrets/root/")],
            "new token 'app' write key 'secrets/root/example'; old token 'app' write key 'secrets/example'",
        ),
        (
            Demand::Never,
            ops(),
            ["", ""],
            "old token 'vault' write key 'secrets/example'; old a token with the role 'ops' write key 'secrets/example'",
        ),
        (Demand::Always, vault(), ["", ""], ""),
        (
            Demand::Always,
            Member::Token("app".into()),
            [&all_but("secrets/x"), all],
            "new token 'app' write key 'secrets/xexample'",
        ),
    ] {
        assert_eq!(breaches(demand, from, rules), expected, "{rules:?}");
    }
}
