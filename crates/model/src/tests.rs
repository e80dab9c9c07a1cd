use std::collections::BTreeSet;

use serde_json::json;

use crate::equivalence::{reconcile, satisfies};
use crate::*;

#[derive(Debug, Default, PartialEq, Model)]
#[model(pascal_case)]
struct Route {
    #[field(computed, api = "ID")]
    id: String,
    #[field(required, length = 1..=8)]
    name: String,
    #[field(local)]
    datacenter: String,
    #[field(format = format::duration, default = "0s", api = "Limits.Timeout")]
    timeout: String,
    #[field(range = 0..=9, conflicts = &["tags"])]
    retries: Option<i64>,
    #[field(default = true)]
    enabled: bool,
    #[field(link = "Name")]
    tags: BTreeSet<String>,
    #[field(unordered, keyed = "Name")]
    targets: Vec<Target>,
    fallback: Option<Target>,
}

#[derive(Debug, Default, PartialEq, Model)]
#[model(pascal_case)]
struct Target {
    name: String,
    #[field(format = format::any_case, one_of = &["http", "grpc"])]
    protocol: String,
    #[field(optional, computed)]
    port: i64,
}

#[test]
fn a_body_holds_only_what_is_set() {
    let route = Route {
        id: "1".into(),
        name: "web".into(),
        datacenter: "dc1".into(),
        timeout: "0s".into(),
        retries: Some(0),
        enabled: false,
        tags: ["a".to_owned()].into(),
        targets: vec![Target { name: "v1".into(), port: 80, ..Target::default() }],
        fallback: Some(Target::default()),
    };
    let body = json!({"Name": "web", "Retries": 0, "Enabled": false,
        "Tags": [{"Name": "a"}], "Targets": {"v1": {"Port": 80}}});
    assert_eq!(route.to_api(), body);
    let read = route.updated_from(&body).unwrap();
    assert_eq!(read, Route { id: "".into(), timeout: "".into(), fallback: None, ..route });
}

#[test]
fn an_answer_of_the_wrong_shape_is_an_error_with_its_place() {
    let error = Route::from_api(&json!({"Fallback": {"Port": []}})).unwrap_err();
    assert!(error.to_string().contains("`.Fallback.Port`"), "{error}");
}

#[test]
fn values_compare_by_meaning() {
    let (a, b) = (json!({"name": "a"}), json!({"name": "b", "protocol": "HTTP"}));
    let stored = json!({"name": "b", "protocol": "http", "port": 80});
    for (wanted, actual, same) in [
        (json!({}), json!({"id": "1", "name": "", "tags": [], "enabled": true}), true),
        (json!({}), json!({"enabled": false}), false),
        (json!({}), json!({"retries": 0}), false),
        (json!({"timeout": "90s"}), json!({"timeout": "1m30s"}), true),
        (json!({"timeout": "90s"}), json!({"timeout": "1m"}), false),
        (json!({"fallback": [{}]}), json!({}), true),
        (json!({}), json!({"fallback": [a]}), false),
        (json!({"targets": [a, b]}), json!({"targets": [stored, a]}), true),
        (json!({"targets": [a, a]}), json!({"targets": [stored, a]}), false),
        (json!({"targets": [{"port": 1}]}), json!({"targets": [{"port": 2}]}), false),
    ] {
        let verdict = satisfies(Route::schema(), &wanted.clone().into(), &actual.clone().into());
        assert_eq!(verdict, same, "{wanted} against {actual}");
    }
}

#[test]
fn a_refresh_keeps_spelling_and_order_but_not_stale_values() {
    let state = json!({"timeout": "90s", "name": "old",
        "targets": [{"name": "b", "protocol": "HTTP"}, {"name": "a"}]});
    let live = json!({"timeout": "1m30s", "name": "new",
        "targets": [{"name": "c"}, {"name": "b", "protocol": "http", "port": 80}]});
    let merged = reconcile(Route::schema(), &state.into(), live.into());
    let paths = ["timeout", "name", "targets.0.protocol", "targets.0.port", "targets.1.name"];
    assert_eq!(
        json!(paths.map(|it| merged.at(it).to_json())),
        json!(["90s", "new", "HTTP", 80, "c"])
    );
}

#[test]
fn rules_report_their_place_and_wait_for_unknown_values() {
    let mut config = Value::from(json!({"name": "", "retries": 10, "tags": ["a"],
        "targets": [{"protocol": "GRPC"}, {"protocol": "htp", "port": 1.5}]}));
    config.set("timeout", Value::Unknown);
    let mut check = Check::new(Route::schema(), &config);
    check.error("timeout", "rests on an unknown value");
    let found: Vec<_> = check.problems.iter().map(|it| format!("{}: {it}", it.path)).collect();
    let expected = [
        "name: `name` must not be empty.",
        "retries: `retries` cannot be set together with `tags`; remove one.",
        "retries: `retries` must be a whole number from 0 to 9.",
        r#"targets.1.protocol: `protocol` must be one of "http", "grpc"; the nearest is "http"."#,
        "targets.1.port: `port` must be a whole number that fits 64 bits.",
    ];
    assert_eq!(found, expected);
}

#[test]
fn durations_read_and_print_as_in_go() {
    for (text, printed) in
        [("90s", "1m30s"), ("1.5h", "1h30m0s"), ("0", "0s"), ("0.2s", "200ms"), ("-5us", "-5µs")]
    {
        assert_eq!(duration::parse(text).map(duration::display).as_deref(), Some(printed));
    }
    for text in ["", "5", "1d", "s", "1 s", "1..2s", "9999999999h", "5é"] {
        assert_eq!(duration::parse(text), None, "{text}");
    }
}

#[test]
fn an_answers_keys_are_read_in_any_case_and_written_back_in_one() {
    let answer = json!({"id": "1", "NAME": "web", "limits": {"timeout": "1s", "other": 2},
        "tags": [{"name": "a"}], "fallback": {"name": "old"}});
    let mut route = Route::from_api(&answer).unwrap();
    assert_eq!([&route.id, &route.name, &route.timeout], ["1", "web", "1s"]);
    assert_eq!(route.tags, ["a".to_owned()].into());
    assert_eq!(route.fallback.take().unwrap().name, "old");
    assert_eq!(
        route.written_over(answer),
        json!({"id": "1", "Name": "web", "Enabled": false,
            "Limits": {"Timeout": "1s", "other": 2}, "Tags": [{"Name": "a"}]})
    );
}

#[test]
fn an_enum_gives_its_words_and_keeps_one_that_it_does_not_know() {
    #[derive(Debug, PartialEq, Model)]
    enum Mode {
        VisibilityOnly,
        #[field(word = "x-large")]
        Large,
        Other(String),
    }
    #[derive(Default, Model)]
    struct Host {
        r#type: Mode,
    }
    assert_eq!(Host::schema().fields[0].one_of, ["visibility_only", "x-large"]);
    let host = Host::default();
    assert_eq!((field!(host.r#type), host.to_api()), ("type", json!({})));
    for (word, mode) in [("X-Large", Mode::Large), ("newer", Mode::Other("newer".into()))] {
        assert_eq!(Host::from_api(&json!({"type": word})).unwrap().r#type, mode);
    }
}
