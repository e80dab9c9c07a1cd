//! Our parser against the real server, on generated rule texts.

use fastrand::Rng;
use palisade_rules::parse;
use palisade_testkit::server::send;
use palisade_testkit::{Consul, Request};
use serde_json::{Value, json};

const LABELLED: [&str; 12] = [
    "key",
    "key_prefix",
    "key",
    "key_prefix",
    "service",
    "service_prefix",
    "node",
    "agent_prefix",
    "event",
    "KEY",
    "key_prefx",
    "query",
];
const LABELS: [&str; 10] = ["a", "a", "a/b", "", "é", "*", "${x}", "a\\\"b", "\\u0061", "policy"];

fn pick(rng: &mut Rng, choices: &[&str]) -> String {
    rng.choice(choices).unwrap().to_string()
}

fn level(rng: &mut Rng) -> String {
    match rng.u8(..30) {
        0 => pick(rng, &["\"\"", "\"wrte\"", "read", "1", "true", "[]", "{}", "\"${\"", "\"\\q\""]),
        1..4 => pick(rng, &["\"DENY\"", "\"Write\"", "\"list\""]),
        _ => pick(rng, &["\"read\"", "\"write\"", "\"deny\""]),
    }
}

/// One rule, as tokens.
fn rule(rng: &mut Rng, is_json: bool) -> Vec<String> {
    let (assign, comma) =
        if is_json { (":", ",") } else { ("=", if rng.bool() { "," } else { "" }) };
    let name = |rng: &mut Rng, word: &str| {
        if is_json || rng.u8(..8) == 0 { format!("\"{word}\"") } else { word.into() }
    };
    if rng.u8(..5) == 0 {
        let word = pick(rng, &["acl", "operator", "keyring", "Operator", "operater"]);
        return vec![name(rng, &word), assign.into(), level(rng)];
    }
    let mut body = vec!["{".into(), name(rng, "policy"), assign.into(), level(rng)];
    if rng.u8(..3) == 0 {
        let word = pick(rng, &["intentions", "intentions", "intention", "Policy"]);
        body.extend([comma.into(), name(rng, &word), assign.into(), level(rng)]);
    }
    body.push("}".into());
    let (word, label) = (pick(rng, &LABELLED), format!("\"{}\"", pick(rng, &LABELS)));
    let shape = match (is_json, rng.u8(..8)) {
        (true, 0 | 1) => "W : [ { L : [ B ] } ]",
        (true, 2) => "W : [ { L : B } ]",
        (true, _) => "W : { L : B }",
        (false, 0) => "W = { L = B }",
        (false, 1) => "W { L B }",
        (false, _) => "W L B",
    };
    let word = name(rng, &word);
    let expand = |part: &str| match part {
        "W" => vec![word.clone()],
        "L" => vec![label.clone()],
        "B" => body.clone(),
        mark => vec![mark.to_owned()],
    };
    shape.split(' ').flat_map(expand).collect()
}

fn text(rng: &mut Rng) -> String {
    let is_json = rng.u8(..3) == 0;
    let rules: Vec<_> = (0..rng.usize(1..5)).map(|_| rule(rng, is_json)).collect();
    let mut tokens = rules.join(&(if is_json { "," } else { "" }).to_owned());
    if rng.u8(..3) == 0 {
        let at = rng.usize(..tokens.len());
        match rng.u8(..3) {
            0 => drop(tokens.remove(at)),
            1 => tokens.insert(at, tokens[at].clone()),
            _ => tokens.insert(at, pick(rng, &["{", "}", ",", "=", "\"x\"", "x", ";", "/", "'"])),
        }
    }
    let gaps: &[&str] =
        if is_json { &[" ", "\n"] } else { &[" ", " ", "\n", "\r\n", "\t", " /* c */ ", " # c\n"] };
    let text: String = tokens.iter().map(|token| format!("{token}{}", pick(rng, gaps))).collect();
    if is_json { format!("{{{text}}}") } else { text }
}

/// What a token with these rules may do, or `None` if Consul refuses them.
fn access(consul: &Consul, name: &str, rules: &str) -> Option<Value> {
    let policy = json!({"Name": name, "Rules": rules}).to_string();
    let request = Request::new("PUT", "/v1/acl/policy")
        .with_header("X-Consul-Token", palisade_testkit::consul::MANAGEMENT_TOKEN)
        .with_body(policy);
    // Some malformed texts make Consul's handler drop the connection.
    send(consul.url(), &request).ok().filter(|reply| reply.status == 200)?;
    let token = consul.put("/v1/acl/token", &json!({"Policies": [{"Name": name}]}));
    let mut questions = Vec::new();
    for access in ["read", "write"] {
        for resource in ["key", "service", "intention", "node", "agent"] {
            for segment in ["a", "a/b/c", "é", "${x}", "a\"b"] {
                questions.push(json!({"Resource": resource, "Segment": segment, "Access": access}));
            }
        }
        questions.extend(
            ["acl", "operator", "keyring"].map(|it| json!({"Resource": it, "Access": access})),
        );
    }
    let request = Request::new("POST", "/v1/internal/acl/authorize")
        .with_header("X-Consul-Token", token["SecretID"].as_str().unwrap())
        .with_body(json!(questions).to_string());
    let reply = send(consul.url(), &request).unwrap();
    assert_eq!(reply.status, 200, "{}", reply.body_text());
    Some(reply.body_json())
}

#[test]
fn the_parser_agrees_with_consul() {
    let consul = Consul::start();
    let mut rng = Rng::with_seed(1);
    let cases =
        std::env::var("PALISADE_TEST_RULE_CASES").map_or(400, |count| count.parse().unwrap());
    let (mut accepted, mut refused) = (0, 0);
    let mut disagreements = Vec::new();
    for case in 0..cases {
        let text = text(&mut rng);
        let parsed = parse(&text);
        let granted = access(&consul, &format!("written-{case}"), &text);
        if parsed.is_refused() != granted.is_none() {
            disagreements.push(format!("{text:?}: {:?}", parsed.findings));
            continue;
        }
        if granted.is_none() {
            refused += 1;
            continue;
        }
        accepted += 1;
        let rendered = parsed.rules.to_string();
        if access(&consul, &format!("rendered-{case}"), &rendered) != granted {
            disagreements.push(format!("{text:?} does not mean {rendered:?}"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(accepted > cases / 4 && refused > cases / 4, "{accepted} accepted, {refused} refused");
}
