//! Suggestions and broken calls, without a server.

use palisade_access::guardrails::{Demand, Guardrail, Selector};
use palisade_access::review::Forecast;
use palisade_access::traffic::{Advice, Breakage, CallReport, Declared, Fate};
use palisade_model::Json;
use serde_json::json;

use super::*;
use crate::access::Action::{Allow, Deny};
use crate::access::tests::{defaults, intentions, mesh, permitting, service};
use crate::access::{Directory, Member, PathTest, Scene};

/// Each call is `caller callee [method path]`, after a `!` if it was refused. Earlier ones are busier.
fn source(kind: SourceKind, calls: &[&str]) -> Source {
    let mut source = Source::new(Platform::Consul, kind, "test");
    for (place, text) in calls.iter().enumerate() {
        let words: Vec<_> = text.trim_start_matches('!').split(' ').collect();
        let [method, path] = [2, 3].map(|it| words.get(it).map(ToString::to_string));
        let result = match kind {
            _ if text.starts_with('!') => Fate::Refused,
            SourceKind::Log => Fate::Passed,
            _ => Fate::Unknown,
        };
        let count = (calls.len() - place) as u64;
        source.calls.push(Call {
            method,
            path,
            result,
            count,
            ..Call::between(words[0], words[1])
        });
        match kind {
            SourceKind::Log => source.all_calls_to.insert(words[1].into()),
            _ => source.all_calls_from.insert(words[0].into()),
        };
    }
    source
}

fn suggest(
    mesh: Mesh,
    sources: Vec<Source>,
    detail: Detail,
    guardrails: &[Guardrail<Member>],
) -> (Vec<String>, Advice) {
    let directory = Directory::new(service("*"), ["web", "db", "cron"].map(service).into());
    let (mut advice, wishes) =
        (Advice::default(), Wishes { detail, declared: Declared::List, guardrails });
    let grants = Scene { mesh, directory }.suggest(&Evidence::new(sources), &wishes, &mut advice);
    let describe = |it: &SuggestedIntention| {
        let mut words = vec![format!("{}>{}", it.source, it.destination)];
        words.extend(it.permissions.iter().map(|(path, methods)| format!("{methods:?} {path}")));
        words.extend(it.denies_the_rest.then(|| "deny".into()));
        words.join("; ").replace('"', "")
    };
    (grants.iter().map(describe).collect(), advice)
}

fn pairs(calls: &[CallReport]) -> Vec<String> {
    calls
        .iter()
        .map(|it| format!("{}>{} {}", it.source, it.destination, it.request).trim().into())
        .collect()
}

fn never(demand: Demand, from: &str, to: &str, requests: Requests) -> [Guardrail<Member>; 1] {
    let [from, to] = [from, to].map(|text| {
        let member = Member::parse(text).unwrap();
        vec![Selector { member, text: text.into(), place: String::new(), similar_group: None }]
    });
    let (name, place) = Default::default();
    [Guardrail { name, place, demand, from, to, requests, exceptions: Vec::new() }]
}

fn http() -> Json {
    defaults(json!({"Protocol": "http"}))
}

#[test]
fn nothing_refused_denied_granted_or_merely_declared_is_suggested() {
    let sources = vec![
        source(SourceKind::Metrics, &["web db", "web cache", "web vault", "web queue", ".+ db"]),
        source(SourceKind::Log, &["!web queue"]),
        source(SourceKind::Declared, &["web mail", "web db"]),
    ];
    let today = mesh(Allow, &intentions(&["web cache allow", "* vault deny"]));
    let (grants, advice) = suggest(today, sources, Detail::Pairs, &[]);
    assert_eq!(grants, ["web>db"]);
    assert_eq!(pairs(&advice.refused), ["web>vault", "web>queue"]);
    assert_eq!(pairs(&advice.declared), ["web>mail"]);
    assert_eq!(pairs(&advice.set_aside), [".+>db"]);
    assert_eq!(
        (advice.already_granted, Vec::from_iter(advice.without_evidence)),
        (1, vec!["cron".into()])
    );
}

#[test]
fn a_grant_is_unused_only_where_a_call_would_have_shown() {
    let grants = intentions(&["web db allow", "cron db allow", "shop db allow"]);
    let log = || source(SourceKind::Log, &["shop db", "web cache"]);
    let metrics = || source(SourceKind::Metrics, &["shop db", "web cache"]);
    for (entries, source, expected) in [
        (vec![], log(), None),
        (vec![http()], log(), Some("web => db (allow)")),
        (vec![], metrics(), Some("web => db (allow)")),
        (vec![], Source { cut: true, ..metrics() }, None),
        (vec![], Source { kind: SourceKind::Declared, ..metrics() }, None),
    ] {
        let today = mesh(Deny, &[grants.clone(), entries].concat());
        let (_, advice) = suggest(today, vec![source], Detail::Pairs, &[]);
        assert_eq!(
            Vec::from_iter(advice.unused.iter().map(|it| it.grant.as_str())),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn permissions_are_as_roomy_as_denies_and_guardrails_let_them_be() {
    let calls = ["web db GET /a/{number}", "web db GET /a/new", "web db POST /a", "web db PUT /a"];
    let log = || vec![source(SourceKind::Log, &calls)];
    let open = || mesh(Allow, &[http()]);
    assert_eq!(suggest(open(), log(), Detail::Pairs, &[]).0, ["web>db"]);
    let roomy = "web>db; {POST, PUT} path_exact /a; {GET} path_prefix /a/";
    assert_eq!(suggest(open(), log(), Detail::Requests, &[]).0, [roomy]);

    let tight =
        "web>db; {POST, PUT} path_exact /a; {GET} path_exact /a/new; {GET} path_regex /a/[0-9]+";
    let admin = PathTest::Prefix("/a/admin".into()).literally().unwrap();
    assert_eq!(
        suggest(open(), log(), Detail::Pairs, &never(Demand::Never, "*", "db", admin)).0,
        [tight]
    );

    let mut entry = permitting(&[("deny", json!({"PathPrefix": "/a/admin"}))]);
    let (grants, advice) =
        suggest(mesh(Allow, &[http(), entry.clone()]), log(), Detail::Pairs, &[]);
    assert!(
        grants.is_empty()
            && advice.set_aside[0].reason.ends_with("allow GET with path_regex /a/[0-9]+")
    );
    entry["Sources"][0]["Name"] = "*".into();
    assert_eq!(
        suggest(mesh(Allow, &[http(), entry]), log(), Detail::Pairs, &[]).0,
        [format!("{tight}; deny")]
    );
}

#[test]
fn a_forbidden_chain_loses_its_first_new_grant() {
    let calls = || vec![source(SourceKind::Metrics, &["edge web", "web db"])];
    let chain = never(Demand::NeverByChain, "edge", "db", Requests::all());
    assert_eq!(suggest(mesh(Allow, &[]), calls(), Detail::Pairs, &chain).0, ["web>db"]);
    let (grants, advice) =
        suggest(mesh(Allow, &intentions(&["edge web allow"])), calls(), Detail::Pairs, &chain);
    assert_eq!((grants.len(), pairs(&advice.set_aside)), (0, vec!["web>db".into()]));
}

#[test]
fn a_plan_breaks_what_passed_before_and_is_refused_after() {
    let before = mesh(
        Deny,
        &intentions(&["web db allow", "web cache allow", "cron cache allow", "web mail allow"]),
    );
    let after = mesh(Deny, &[permitting(&[("allow", json!({"PathRegex": "/a/[0-9]+"}))])]);
    let calls = [
        "web cache",
        "web db GET /a/{number}",
        "web db GET /b",
        "web db GET /a/{id}",
        "!web db GET /c",
        "shop db",
    ];
    let evidence = Evidence::new(vec![
        source(SourceKind::Log, &calls),
        source(SourceKind::Declared, &["web mail"]),
    ]);
    let (causes, unproved) = Default::default();
    let mut breakage = Breakage::default();
    breakage
        .add_forecast(&Forecast { before, after, alternative: None, causes, unproved }, &evidence);
    assert_eq!(pairs(&breakage.breaks), ["web>cache", "web>db GET /b"]);
    assert_eq!(pairs(&breakage.may_break), ["web>db GET /a/{id}"]);
    assert_eq!(pairs(&breakage.declared), ["web>mail"]);
    assert_eq!(Vec::from_iter(breakage.without_evidence), ["cron", "mail"]);
}
