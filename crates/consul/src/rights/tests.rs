//! Rights, without a server. The tests of `palisade acl` check their precedence against a real one.

use std::collections::BTreeSet;

use palisade_access::review::{Forecast, Kind, Review};
use palisade_access::{Outcome, Secrets, glob_matches};
use palisade_model::{Json, Model};
use palisade_rules::{Access, Resource, Right};
use serde_json::json;

use super::search::{Found, Labels, sample_names};
use super::*;
use crate::acl::{BindingRule, Policy, Role, Token};

/// Policies are `name: rules`. Roles and tokens are as the API has them, with links as names.
pub(super) fn estate(default: Action, policies: &[(&str, &str)], holders: &Json) -> Estate {
    let mut estate = Estate {
        default_policy: Some(default),
        edition: Edition::Community,
        now: "2030-01-01T00:00:00Z".parse().unwrap(),
        ..Estate::default()
    };
    for (name, rules) in policies {
        estate.put_policy(name, &Policy::from_api(&json!({"Name": name, "Rules": rules})).unwrap());
    }
    let each = |kind: &str| holders[kind].as_object().cloned().unwrap_or_default();
    let linked = |mut object: Json| {
        for key in ["Policies", "Roles"] {
            let names = object[key].as_array().cloned().unwrap_or_default();
            object[key] = names.iter().map(|name| json!({"Name": name})).collect();
        }
        object
    };
    for (name, role) in each("roles") {
        let role = Role { name: name.clone(), ..Role::from_api(&linked(role)).unwrap() };
        estate.put_role(&name, &role);
    }
    for (name, token) in each("tokens") {
        let token = Token { description: name.clone(), ..Token::from_api(&linked(token)).unwrap() };
        estate.put_token(&name, &token, Some("dc1"));
    }
    for (name, rule) in each("bindings") {
        let rule =
            BindingRule { auth_method: "k8s".into(), ..BindingRule::from_api(&rule).unwrap() };
        estate.put_binding(&name, &rule, None);
    }
    estate
}

fn right(words: &str) -> Right {
    let words: Vec<_> = words.split(' ').collect();
    Right::parse(words[0], words[1], words.get(2).copied()).unwrap()
}

fn token(name: &str) -> Holder {
    Holder::Token(name.into())
}

/// The most open decision on writing, among the names that guardrails would try for `glob`.
fn most_open_write(estate: &Estate, holder: &Holder, resource: Resource, glob: &str) -> Found {
    let holding = estate.holding(holder, "");
    let identity = holder.identity_globs().pop();
    let names = sample_names(&Labels::of(&holding, resource), glob, identity.as_deref());
    let rights = names.iter().map(|name| Right::new(Access::Write, resource, name));
    let found = rights.flat_map(|right| estate.decide_everywhere(holder, &right));
    found.min_by_key(|it| it.decision.outcome()).unwrap()
}

fn review(before: &Estate, after: &Estate) -> Review {
    let (before, after) = (before.clone(), after.clone());
    let (causes, unproved) = Default::default();
    Review::of_forecast(
        &Forecast { before, after, alternative: None, causes, unproved },
        Secrets::Hidden,
    )
}

fn lines(before: &Estate, after: &Estate) -> Vec<String> {
    let changes = review(before, after).changes.into_iter();
    let mut lines: Vec<_> = changes
        .map(|it| format!("{:?} {} => {}", it.kind, it.source, it.destination).replace('"', "'"))
        .collect();
    lines.sort();
    lines
}

const ALL_KEYS: (&str, &str) = ("all", r#"key_prefix "" { policy = "write" }"#);
const FENCE: (&str, &str) = ("fence", r#"key_prefix "private/" { policy = "deny" }"#);

#[test]
fn a_decision_names_its_rule_its_way_and_what_it_outranks() {
    let holders = json!({
        "roles": {"guest": {"Policies": ["fence"]}},
        "tokens": {"ci": {"Policies": ["all"], "Roles": ["guest"]}},
    });
    let estate = estate(Action::Deny, &[ALL_KEYS, FENCE], &holders);
    let decision = estate.decide(&token("ci"), &right("read key private/a"), None);
    assert_eq!(decision.outcome(), Outcome::Denied);
    assert_eq!(
        decision.basis.to_string(),
        r#"key_prefix "private/" { policy = "deny" }, from role "guest" > policy "fence""#
    );
    let outranked: Vec<_> = decision.outranked.iter().map(ToString::to_string).collect();
    assert_eq!(outranked, [r#"key_prefix "" { policy = "write" }, from policy "all""#]);
}

#[test]
fn expiry_locality_templates_and_unknown_rules_count() {
    let template = |name: &str| json!([{"TemplateName": name, "TemplateVariables": {"Name": "edge"}, "Datacenters": ["dc1"]}]);
    let holders = json!({"tokens": {
        "expired": {"Policies": ["all"], "ExpirationTime": "2029-12-31T23:59:59Z"},
        "local": {"Policies": ["all"], "Local": true},
        "gateway": {"TemplatedPolicies": template("builtin/api-gateway")},
        "newer": {"TemplatedPolicies": template("builtin/newer")},
        "stranger": {"Policies": ["all", "elsewhere"]},
        "root": {"Policies": ["global-management"]},
    }});
    let estate = estate(Action::Deny, &[ALL_KEYS], &holders);
    for (name, words, datacenter, expected) in [
        ("expired", "read key a", "dc1", Outcome::Denied),
        ("local", "read key a", "dc1", Outcome::Allowed),
        ("local", "read key a", "dc2", Outcome::Denied),
        ("gateway", "write service edge", "dc1", Outcome::Allowed),
        ("gateway", "read mesh", "dc1", Outcome::Allowed),
        ("gateway", "read mesh", "dc2", Outcome::Denied),
        ("newer", "read key a", "dc1", Outcome::Unknown),
        ("stranger", "read key a", "dc1", Outcome::Unknown),
        ("root", "write intention *", "dc1", Outcome::Allowed),
    ] {
        let decision = estate.decide(&token(name), &right(words), Some(datacenter));
        assert_eq!(decision.outcome(), expected, "{name} {words} {datacenter}");
    }
}

#[test]
fn rules_in_a_namespace_block_count_by_edition() {
    let scoped = ("scoped", r#"namespace_prefix "" { key_prefix "" { policy = "read" } }"#);
    let holders =
        json!({"tokens": {"a": {"Policies": ["scoped"]}, "b": {"Policies": ["scoped", "fence"]}}});
    let mut estate = estate(Action::Deny, &[scoped, FENCE], &holders);
    for (edition, expected) in [
        (Edition::Community, [Outcome::Denied, Outcome::Denied]),
        (
            Edition::Enterprise(Tenancy::new(&crate::Scope::default())),
            [Outcome::Allowed, Outcome::Unknown],
        ),
        (Edition::Unknown, [Outcome::Unknown, Outcome::Unknown]),
    ] {
        estate.edition = edition;
        let decide =
            |name| estate.decide(&token(name), &right("read key private/a"), None).outcome();
        assert_eq!(["a", "b"].map(decide), expected);
    }
}

#[test]
fn a_deleted_deny_is_a_gain_with_an_example() {
    let holders = json!({"tokens": {"kiosk": {"Policies": ["all", "fence"]}, "safe": {"Policies": ["fence"]}}});
    let before = estate(Action::Deny, &[ALL_KEYS, FENCE], &holders);
    let mut after = before.clone();
    after.policies.remove("fence");
    assert_eq!(
        lines(&before, &after),
        ["Opens token 'kiosk' => read/list/write key_prefix 'private/'"]
    );
    let example = review(&before, &after).changes.remove(0).example.unwrap();
    assert_eq!(example.text, r#"write key "private/example""#);
    assert_eq!(
        lines(&after, &before),
        ["Closes token 'kiosk' => read/list/write key_prefix 'private/'"]
    );
}

#[test]
fn a_new_token_gains_only_what_a_caller_without_one_lacks() {
    let anonymous = crate::acl::names::ANONYMOUS_TOKEN;
    let with = |tokens: Json| estate(Action::Allow, &[FENCE], &json!({"tokens": tokens}));
    let (open, fenced) = (json!({}), json!({"Policies": ["fence"]}));
    let before = with(json!({anonymous: open}));
    assert_eq!(lines(&before, &with(json!({anonymous: open, "new": fenced}))), [""; 0]);
    assert_eq!(lines(&with(json!({anonymous: open, "old": fenced})), &before), [""; 0]);
    assert_eq!(
        lines(&with(json!({anonymous: fenced})), &with(json!({anonymous: fenced, "new": open}))),
        ["Opens token 'new' => read/list/write key_prefix 'private/'"]
    );
}

#[test]
fn binding_rules_give_and_take_rights() {
    let rule = |selector: &str, kind: &str, name: &str| json!({"Selector": selector, "BindType": kind, "BindName": name});
    let with = |bindings: Json| {
        let roles = json!({"team-a": {"Policies": ["all"]}, "guest": {"Policies": ["fence"]}});
        estate(Action::Deny, &[ALL_KEYS, FENCE], &json!({"roles": roles, "bindings": bindings}))
    };
    let wide = rule("a", "role", "team-a");
    assert_eq!(
        lines(&with(json!({"1": wide})), &with(json!({"1": rule("b", "role", "team-${x}")}))),
        [
            "Closes a login through 'k8s' where a => read/list/write key_prefix ''",
            "Opens a login through 'k8s' where b, as 'team-a' => read/list/write key_prefix ''"
        ]
    );
    assert_eq!(
        lines(
            &with(json!({"1": wide, "2": rule("b", "role", "guest")})),
            &with(json!({"1": wide}))
        ),
        [
            "Opens a login through 'k8s' where a and through 'k8s' where b => read/list/write key_prefix 'private/'"
        ]
    );
    let pods = with(json!({"1": rule("", "service", "pod-${name}")}));
    let login = pods.holders().pop().unwrap();
    for (glob, expected) in
        [("pod-a", true), ("*-db", true), ("pod-a-sidecar-proxy", true), ("db*", false)]
    {
        let found = most_open_write(&pods, &login, Resource::Service, glob);
        assert_eq!(found.decision.outcome() == Outcome::Allowed, expected, "{glob}");
    }
}

#[test]
fn a_change_for_holders_that_were_not_read_is_never_safe() {
    let with = |rules: &str| Estate {
        gap: Some("unread".into()),
        ..estate(Action::Deny, &[("p", rules)], &json!({}))
    };
    let kinds = |after: &str| -> Vec<_> {
        review(&with(FENCE.1), &with(after)).changes.iter().map(|it| it.kind).collect()
    };
    assert_eq!(kinds("key_prefix \"private/\" {\n policy = \"deny\"\n}"), []);
    assert!(kinds("").contains(&Kind::Unknown));
    assert!(kinds(r#"key_prefix "private/" { policy = "read" }"#).contains(&Kind::Opens));
}

fn random_estate(random: &mut fastrand::Rng, default: Action) -> Estate {
    let texts = [(); 3].map(|()| {
        let rule = |_| {
            let name: String =
                (0..random.usize(..3)).map(|_| ['e', 'a'][random.usize(..2)]).collect();
            let form = ["key", "key_prefix", "service", "service_prefix"][random.usize(..4)];
            let [level, other] = [(); 2].map(|()| ["read", "write", "deny"][random.usize(..3)]);
            let has_intentions = form.starts_with("service") && random.bool();
            let intentions =
                if has_intentions { format!("intentions = {other:?}") } else { String::new() };
            format!("{form} {name:?} {{ policy = {level:?} {intentions} }}\n")
        };
        (0..3).map(rule).collect::<String>()
    });
    let policies = [("p", texts[0].as_str()), ("q", &texts[1]), ("r", &texts[2])];
    estate(default, &policies, &json!({"tokens": {"t": {"Policies": ["p", "q", "r"]}}}))
}

#[test]
fn searches_and_reviews_agree_with_trying_every_name() {
    let mut names = vec![String::new()];
    for _ in 0..3 {
        let longer = names.iter().flat_map(|name| ["a", "e", "z"].map(|it| format!("{name}{it}")));
        names = longer.chain([String::new()]).collect();
    }
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let default = [Action::Allow, Action::Deny][random.usize(..2)];
        let before = random_estate(&mut random, default);
        let mut after = before.clone();
        let other = random_estate(&mut random, default).policies.get("p").unwrap().rules.clone();
        after.put_policy_with("p", &Policy { name: "p".into(), ..Policy::default() }, other);
        let allows = |estate: &Estate, right: &Right| {
            estate.decide(&token("t"), right, None).outcome() == Outcome::Allowed
        };

        let mut gained = BTreeSet::new();
        for resource in [Resource::Key, Resource::Service, Resource::Intentions] {
            let rights = |access| names.iter().map(move |name| Right::new(access, resource, name));
            if rights(Access::Write).any(|it| allows(&after, &it) && !allows(&before, &it)) {
                gained.insert(resource);
            }
            for glob in ["e*", "*a", "a*e"] {
                let found = most_open_write(&before, &token("t"), resource, glob);
                let is_found = found.decision.outcome() == Outcome::Allowed;
                let is_tried = rights(Access::Write)
                    .any(|it| glob_matches(glob, &it.name) && allows(&before, &it));
                assert!(is_found || !is_tried, "seed {seed}, {glob}");
                assert!(glob_matches(glob, &found.right.name), "seed {seed}, {glob}");
                assert_eq!(allows(&before, &found.right), is_found, "seed {seed}, {glob}");
            }
        }
        let mut reported = BTreeSet::new();
        for example in review(&before, &after).changes.into_iter().filter_map(|it| it.example) {
            let part = |name: &str| example.request[name].as_str();
            let right = Right::parse(part("access"), part("resource"), Some(part("name"))).unwrap();
            assert!(allows(&after, &right) && !allows(&before, &right), "seed {seed}: {right}");
            if right.access == Access::Write {
                reported.insert(right.resource);
            }
        }
        assert_eq!(reported, gained, "seed {seed}");
    }
}
