//! Objects other than intentions that exist already, or pass from one resource to another.

use palisade_testkit::Consul;
use serde_json::json;

const REFUSAL: &str = "Terraform does not order the two";

fn resource(kind: &str, label: &str, arguments: &str) -> String {
    format!("resource \"consul_{kind}\" \"{label}\" {{\n{}\n}}\n", arguments.replace("; ", "\n"))
}

#[test]
fn creating_what_the_catalog_holds_with_other_content_fails() {
    let consul = Consul::start();
    let hcl = |port: u16, host: u8| {
        let address = format!("address = \"192.0.2.{host}\"");
        let service = format!("service {{; name = \"cache\"; port = {port}; }}");
        [
            resource("node", "a", &format!("name = \"one\"; {address}")),
            resource("service", "a", &format!("node = \"two\"; name = \"db\"; port = {port}")),
            resource("catalog_entry", "a", &format!("node = \"three\"; {address}; {service}")),
            resource("agent_service", "a", &format!("name = \"local\"; port = {port}")),
        ]
        .concat()
    };
    let register = |node: &str, service: &str| {
        let service = json!({"Service": service, "Port": 1});
        let body = json!({"Node": node, "Address": "192.0.2.1", "Service": service});
        consul.put("/v1/catalog/register", &body);
    };
    let project = consul.project();
    project.config(&hcl(2, 2)).run(&["plan", "-out=saved"]).expect_success();
    for (node, service) in [("one", "other"), ("two", "db"), ("three", "cache")] {
        register(node, service);
    }
    consul.put("/v1/agent/service/register", &json!({"Name": "local", "Port": 1}));

    for refusal in [project.run(&["apply", "saved"]).expect_failure(), project.plan_fails()] {
        for (kind, id) in [
            ("node", "one"),
            ("service", "two/db"),
            ("catalog_entry", "three"),
            ("agent_service", "local"),
        ] {
            refusal.assert_says(&format!("to = consul_{kind}.<name> id = \"{id}\""));
        }
    }
    assert_eq!(consul.get("/v1/catalog/node/two")["Services"]["db"]["Port"], 1);

    consul.project().config(&hcl(1, 1)).apply();
    let overwriting =
        format!("provider \"consul\" {{ on_existing = \"overwrite\" }}\n{}", hcl(2, 2));
    project.config(&overwriting).apply();
    assert_eq!(consul.get("/v1/catalog/node/two")["Services"]["db"]["Port"], 2);
}

#[test]
fn a_rename_or_an_import_beside_a_destroy_is_refused_at_plan() {
    let consul = Consul::start();
    let token = consul.put("/v1/acl/token", &json!({"Description": "shared"}));
    let token = token["AccessorID"].as_str().unwrap();
    let link = format!("token_id = \"{token}\"; policy = \"global-management\"");
    let named = [
        ("node", "name = \"one\"; address = \"192.0.2.1\"", "the node \"one\""),
        ("keys", "key {; path = \"a\"; value = \"1\"; delete = true; }", "the key \"a\""),
        ("key_prefix", "path_prefix = \"p/\"; subkeys = { b = \"1\" }", "the key \"p/b\""),
        ("acl_policy", "name = \"p\"; rules = \"\"", "the policy \"p\""),
        ("acl_role", "name = \"r\"", "the role \"r\""),
        ("acl_token_policy_attachment", &link, "\"global-management\" among the policies"),
        ("acl_token", "description = \"own\"", "the token"),
    ];
    let hcl = |label| named.map(|(kind, arguments, _)| resource(kind, label, arguments)).concat();
    let project = consul.project();
    project.config(&hcl("old")).apply();

    let import = "import {\nto = consul_acl_token.new\nid = \"own\"\n}\n";
    let refusal = project.config(&(hcl("new") + import)).plan_fails();
    for (_, _, name) in named {
        refusal.assert_says(&format!("plan takes {name}")).assert_says(REFUSAL);
    }

    let moved = |(kind, ..): (&str, &str, &str)| {
        format!("moved {{\nfrom = consul_{kind}.old\nto = consul_{kind}.new\n}}\n")
    };
    project.config(&(hcl("new") + &named.map(moved).concat())).apply();
    project.assert_no_changes();
}

#[test]
fn a_destroy_keeps_what_the_same_run_wrote() {
    let consul = Consul::start();
    let first = "lifecycle { create_before_destroy = true }";
    let kept = [
        resource("node", "a", &format!("name = \"one\"; address = \"192.0.2.1\"; {first}")),
        resource(
            "keys",
            "a",
            &format!("key {{; path = \"a\"; value = \"1\"; delete = true; }}; {first}"),
        ),
    ]
    .concat();
    let before = [
        resource("key_prefix", "old", "path_prefix = \"p/\"; subkeys = { b = \"1\" }"),
        resource("keys", "old", "key {; path = \"late\"; value = \"1\"; delete = true; }"),
    ];
    let project = consul.project();
    project.config(&(kept.clone() + &before.concat())).apply();

    let after = [
        "resource \"terraform_data\" \"path\" { input = \"late\" }\n".to_owned(),
        resource("keys", "inside", "key {; path = \"p/c\"; value = \"2\"; }"),
        resource("keys", "unknown", "key {; path = terraform_data.path.output; value = \"2\"; }"),
    ];
    let replace = ["apply", "-auto-approve", "-replace=consul_node.a", "-replace=consul_keys.a"];
    project.config(&(kept + &after.concat())).run(&replace).expect_success();
    project.assert_no_changes();
    assert_eq!(consul.get("/v1/kv/?keys"), json!(["a", "late", "p/c"]));
    assert_eq!(consul.get("/v1/catalog/node/one")["Node"]["Address"], "192.0.2.1");
}
