use palisade_rules::{Change, MAX_BYTES, Severity, equivalent, parse, quote};

#[track_caller]
fn check(text: &str, severity: Severity, expected: &str) {
    let findings = parse(text).findings;
    let found: Vec<_> = findings.iter().map(|f| (f.severity, f.to_string())).collect();
    assert!(
        matches!(&found[..], [(s, m)] if *s == severity && m.contains(expected)),
        "{text}: {found:?}"
    );
}

#[test]
fn every_spelling_means_the_same() {
    let plain = "key_prefix \"a\" { policy = \"read\" }\noperator = \"read\"\n";
    for text in [
        r#"{"key_prefix":{"a":{"policy":"read"}},"operator":"read"}"#,
        r#"{"key_prefix":[{"a":[{"policy":"read"}]}],"operator":"read",}"#,
        r#"key_prefix = { "a" = { policy = "read" } }, operator = "read""#,
        "operator = \"read\" # one\r\nKEY_PREFIX a /* two */ { Policy = \"read\", } // three",
        r#""key_prefix" "\x61" { "policy" = "read" } operator = "read" acl = """#,
    ] {
        let parsed = parse(text);
        assert_eq!(parsed.findings, [], "{text}");
        assert_eq!(parsed.rules.to_string(), plain, "{text}");
    }
}

#[test]
fn what_consul_refuses_is_an_error() {
    for (text, expected) in [
        (
            "\nkey \"a\" { policy = \"wrte\" }",
            "line 2: \"wrte\" is not a level for `key`. Did you mean \"write\"?",
        ),
        (r#"key "a" { policy = read }"#, "a value in double quotes"),
        (r#"key "a" { }"#, "has no policy"),
        (r#"service "a" { intentions = "read" }"#, "has no policy"),
        (r#"service "a" { policy = "list" }"#, "not a level for `service`"),
        (r#"operator "" { policy = "read" }"#, "takes only a level"),
        (r#"key = "read""#, "needs a label"),
        (r#"key "${a" { policy = "read" "#, "never closed"),
        (r#"key 'a' { policy = "read" }"#, "straight double quotes"),
        ("\u{feff}acl = \"read\"", "byte order mark"),
        ("key \"a\" {\n policy = \"read\"\n", "line 1: this block never ends"),
    ] {
        check(text, Severity::Refused, expected);
    }
}

#[test]
fn what_consul_skips_is_a_warning() {
    for (text, expected) in [
        ("\n\nkey_prefx \"a\" { policy = \"deny\" }", "line 3: Consul has no `key_prefx`"),
        (r#"servce "a" { policy = "deny" }"#, "Did you mean `service`?"),
        (r#"service "a" { policy = "read" intention = "write" }"#, "Did you mean `intentions`?"),
        (r#"node "a" { policy = "read" intentions = "write" }"#, "takes only `policy`"),
        (r#"key "a" { policy = "DENY" }"#, "Write \"deny\""),
        (r#"key { policy = "read" }"#, "has no label"),
        ("operator = \"deny\"\noperator = \"write\"", "line 1: `operator` is set again on line 2"),
        ("operator =", "has no value"),
        ("{\"acl\": \"read\"\n\"operator\": \"deny\"}", "line 2: this is not valid JSON"),
        (r#"{"acl": "read"} {"operator": "deny"}"#, "after the first JSON object"),
        (r#"namespace "a" { operator = "read" }"#, "outside the default namespace"),
    ] {
        check(text, Severity::Ignored, expected);
    }
}

#[test]
fn rules_for_one_name_merge() {
    let both = r#"key "a" { policy = "deny" } key "a" { policy = "write" }"#;
    check(both, Severity::Overridden, "\"deny\" prevails");
    assert!(equivalent(both, r#"key "a" { policy = "deny" }"#));
    assert!(equivalent(&both.replace("deny", "DENY"), r#"key "a" { policy = "write" }"#));
}

#[test]
fn differences_in_meaning_count() {
    let texts = [
        "",
        r#"key "a" { policy = "deny" }"#,
        r#"key "A" { policy = "deny" }"#,
        r#"key "a" { policy = "DENY" }"#,
        r#"key_prefix "a" { policy = "deny" }"#,
        r#"key "a" { policy = "deny" sentinel { code = "x" } }"#,
        r#"namespace "n" { key "a" { policy = "deny" } }"#,
        r#"identity "a" { policy = "deny" }"#,
        r#"identity "a" { policy = "read" }"#,
        "broken {",
    ];
    for left in texts {
        assert_eq!(texts.iter().filter(|right| equivalent(left, right)).count(), 1, "{left}");
    }
}

#[test]
fn enterprise_blocks_render_nested() {
    let text = r#"mesh = "read"
partition "p" {
  peering = "write"
  namespace_prefix "" {
    policy = "read"
    service "web" { policy = "write" intentions = "read" }
  }
}
"#;
    let parsed = parse(text);
    assert_eq!(parsed.findings, []);
    assert!(parsed.rules.needs_enterprise());
    assert_eq!(parsed.rules.to_string(), text);
}

#[test]
fn json_rules_inside_a_namespace_or_partition_mean_what_hcl_does() {
    let rules = r#"service "a" { policy = "write" } node_prefix "" { policy = "read" }"#;
    let inner =
        r#"{"service": {"a": [{"policy": "write"}]}, "node_prefix": {"": [{"policy": "read"}]}}"#;
    let in_namespace = format!(r#"namespace "n" {{ {rules} }}"#);
    let in_partition = format!(r#"partition_prefix "p" {{ {in_namespace} }}"#);
    for (json, hcl) in [
        (r#"{"namespace": {"n": [INNER]}}"#, &in_namespace),
        (r#"{"namespace": {"n": INNER}}"#, &in_namespace),
        (r#"{"namespace": [{"n": [INNER]}]}"#, &in_namespace),
        (r#"{"partition_prefix": {"p": [{"namespace": {"n": [INNER]}}]}}"#, &in_partition),
        (r#"{"partition_prefix": {"p": {"namespace": {"n": [INNER]}}}}"#, &in_partition),
    ] {
        let parsed = parse(&json.replace("INNER", inner));
        assert_eq!(parsed.findings, [], "{json}");
        assert_eq!(parsed.rules.to_string(), parse(hcl).rules.to_string(), "{json}");
    }
    let flattened = r#"{"namespace": {"n": {"service": {"a": {"policy": "write"}}}}}"#;
    check(flattened, Severity::Ignored, "put the body of each inner rule in a list");
}

#[test]
fn a_suggestion_never_names_another_resource_or_adds_a_prefix() {
    for (word, advice) in [
        ("acl_prefix", "Did you mean `acl`?"),
        ("mesh_prefix", "Did you mean `mesh`?"),
        ("keyring_prefx", "Did you mean `keyring`?"),
        ("kye_prefix", "Did you mean `key_prefix`?"),
        ("serviceprefix", "Did you mean `service_prefix`?"),
        ("node-prefix", "Did you mean `node_prefix`?"),
        ("services", "Did you mean `service`?"),
        ("intention_prefix", "inside a `service` rule"),
        ("dns_prefix", "Remove it"),
        ("service_suffix", "Remove it"),
    ] {
        check(&format!(r#"{word} "" {{ policy = "read" }}"#), Severity::Ignored, advice);
    }
}

#[test]
fn changes_go_rule_by_rule() {
    let before = parse(r#"acl = "read" key "a" { policy = "read" } node "n" { policy = "read" }"#);
    let after = parse(r#"node "n" { policy = "read" } key "a" { policy = "write" }"#);
    let line = |text: &str| Some(text.to_owned());
    assert_eq!(
        before.rules.changes_to(&after.rules),
        [
            Change { before: line(r#"acl = "read""#), after: None },
            Change {
                before: line(r#"key "a" { policy = "read" }"#),
                after: line(r#"key "a" { policy = "write" }"#)
            },
        ]
    );
}

#[test]
fn a_quoted_label_stays_text() {
    for label in ["a\" { policy = \"write\" } key \"", "${", "$${x}", "a\\", "\n\0\u{e123}", "é/*#"]
    {
        let parsed = parse(&format!("key {} {{ policy = \"read\" }}", quote(label)));
        let names: Vec<_> =
            parsed.rules.iter().map(|(target, _)| &target.label.as_ref().unwrap().name).collect();
        assert_eq!(names, [label]);
    }
}

#[test]
fn size_and_nesting_are_limited() {
    check(&" ".repeat(MAX_BYTES + 1), Severity::Refused, "longer than 4 MiB");
    for opening in ["a {", "a = [[", "{\"a\":"] {
        check(
            &opening.replace("[[", &"[".repeat(99)).repeat(1000),
            Severity::Refused,
            "nest more than 32",
        );
    }
}
