use palisade_model::Model;
use serde_json::json;

use super::*;
use crate::review::Written;

#[derive(Model)]
#[access(modelled(parent, actors, network))]
struct Rule {
    parent: String,
    #[field(set)]
    actors: Vec<Actor>,
    #[field(optional, computed)]
    network: String,
}

#[derive(Model)]
#[access(modelled(href, exclusion))]
struct Actor {
    href: String,
    #[field(default = false)]
    exclusion: bool,
}

fn refers(references: &[&str]) -> Json {
    json!({"references": references})
}

fn to_href(resource: &str) -> Json {
    refers(&[&format!("{resource}.href"), resource])
}

fn created(module: &str, name: &str, index: Json, after: Json, unknown: Json) -> Json {
    let (type_name, name) = name.split_once('.').unwrap();
    let key = if index.is_null() { String::new() } else { format!("[{index}]") };
    let address = format!("{module}.{type_name}.{name}{key}");
    json!({
        "address": address.trim_start_matches('.'), "module_address": module, "mode": "managed",
        "type": type_name, "name": name, "index": index, "provider_name": "registry.example/acme/toy",
        "change": {"actions": ["create"], "before": null, "after": after, "after_unknown": unknown},
    })
}

fn label(module: &str, name: &str, index: Json) -> Json {
    created(module, &format!("toy_label.{name}"), index, json!({}), json!({"href": true}))
}

fn plan_text(resources: Vec<Json>, configuration: Json) -> String {
    json!({
        "format_version": "1.2", "planned_values": {}, "resource_changes": resources, "configuration": configuration,
        "variables": {"server": {"value": "west.example:8500"}, "sites": {"value": {"east": "east.example:8500"}}},
    })
    .to_string()
}

/// The plan's last resource, with `?` for what stays unknown.
fn resolve(resources: Vec<Json>, root_module: Json) -> (String, Vec<(String, bool)>, bool) {
    let text = plan_text(resources, json!({"root_module": root_module}));
    let plan = Plan::parse(&text).unwrap();
    let written = Written {
        plan: &plan,
        resource: plan.resources().next_back().unwrap(),
        schema: Rule::schema(),
    };
    let Resolved { object, is_inferred } = written.resolved(&["href"]).unwrap();
    assert!(object.get("network").is_null(), "what the configuration leaves out is not unknown");
    let text = |value: &Value| value.as_str().unwrap_or("?").to_owned();
    let actors = object
        .get("actors")
        .items()
        .iter()
        .map(|it| (text(it.get("href")), *it.get("exclusion") == true.into()));
    (text(object.get("parent")), actors.collect(), is_inferred)
}

fn rule(module: &str, index: Json, exclusions: &[bool]) -> Json {
    let actors: Vec<_> = exclusions.iter().map(|it| json!({"exclusion": it})).collect();
    let unknown = json!({"parent": true, "network": true, "actors": vec![json!({"href": true}); actors.len()]});
    created(module, "toy_rule.it", index, json!({"actors": actors}), unknown)
}

fn declaring(expressions: Json) -> Json {
    json!({"resources": [{"address": "toy_rule.it", "expressions": expressions}]})
}

#[test]
fn blocks_are_matched_with_their_references_whatever_their_order() {
    let resources = || {
        vec![
            label("", "a", Json::Null),
            label("", "b", Json::Null),
            rule("", Json::Null, &[false, true]),
        ]
    };
    let actors = json!([{"href": to_href("toy_label.a"), "exclusion": {"constant_value": true}}, {"href": to_href("toy_label.b")}]);
    let (parent, actors, is_inferred) = resolve(
        resources(),
        declaring(json!({"parent": to_href("toy_label.a"), "actors": actors})),
    );
    assert_eq!((parent.as_str(), is_inferred), ("toy_label.a", false));
    assert_eq!(actors, [("toy_label.b".into(), false), ("toy_label.a".into(), true)]);

    let either = |name| json!({"href": to_href(name), "exclusion": refers(&["local.excluded"])});
    let choice = refers(&[
        "var.server",
        "toy_label.a.href",
        "toy_label.a",
        "toy_label.b.href",
        "toy_label.b",
    ]);
    let ambiguous =
        json!({"parent": choice, "actors": [either("toy_label.a"), either("toy_label.b")]});
    let (parent, actors, _) = resolve(resources(), declaring(ambiguous));
    assert_eq!((parent.as_str(), actors), ("?", vec![("?".into(), false), ("?".into(), true)]));
}

#[test]
fn references_are_followed_through_modules_and_keys() {
    let module = r#"module.app["a.b"]"#;
    let resources = vec![
        label("module.base", "it", Json::Null),
        label(module, "each", json!("web")),
        rule(module, json!("web"), &[false]),
    ];
    let expressions = json!({"parent": refers(&["var.parent"]), "actors": [{"href": refers(&["toy_label.each", "each.key"])}]});
    let root = json!({"module_calls": {
        "base": {"module": {"outputs": {"href": {"expression": to_href("toy_label.it")}}}},
        "app": {"expressions": {"parent": to_href("module.base")}, "module": declaring(expressions)},
    }});
    let expected = vec![(format!(r#"{module}.toy_label.each["web"]"#), false)];
    assert_eq!(resolve(resources, root), ("module.base.toy_label.it".into(), expected, true));
}

#[test]
fn a_provider_block_tells_only_what_the_plan_holds() {
    let block = |address: Json| json!({"name": "toy", "expressions": {"address": address}});
    let blocks = json!({
        "toy": {"name": "toy"},
        "toy.constant": block(json!({"constant_value": "a:1"})),
        "toy.variable": block(refers(&["var.server"])),
        "toy.member": block(refers(&["var.sites.east", "var.sites"])),
        "toy.local": block(refers(&["local.server"])),
        "toy.joined": block(refers(&["var.server", "var.sites"])),
    });
    let text = plan_text(vec![label("", "gone", Json::Null)], json!({"provider_config": blocks}));
    let plan = Plan::parse(&text).unwrap();
    for (key, expected) in [
        ("toy", Setting::Unset),
        ("toy.constant", Setting::Constant("a:1".into())),
        ("toy.variable", Setting::Referred("west.example:8500".into())),
        ("toy.member", Setting::Referred("east.example:8500".into())),
        ("toy.local", Setting::Unknown),
        ("toy.joined", Setting::Unknown),
    ] {
        assert_eq!(*plan.provider_block(Some(key)).get("address"), expected, "{key}");
    }
    let key = plan.provider_key(plan.resources().next().unwrap());
    assert_eq!(
        *plan.provider_block(key).get("address"),
        Setting::Unknown,
        "it may have had any alias"
    );
}
