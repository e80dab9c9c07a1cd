use std::fs;

use palisade_testkit::{Project, repository};
use serde_json::{Value, json};

use super::acl;

#[test]
fn each_mistake_is_an_error_with_its_place_and_a_fix() {
    let project = Project::bare();
    for (yaml, expected) in [
        (
            "policies:\n- name: p\n  rules: |\n    acl = \"read\"\n    key_prefx \"a\" { policy = \"deny\" }\n",
            "acl.yaml:5: error: Consul has no `key_prefx` rule here, and ignores it. Did you mean `key_prefix`?",
        ),
        (
            "policies:\n- name: p\n  rules:\n  - acl: read\n  - {key: a, policy: wrte}",
            "acl.yaml:5: error: \"wrte\" is not",
        ),
        (
            "policies:\n- name: p\n  rules:\n  - {servce: a, policy: deny}",
            "Did you mean `service`?",
        ),
        ("policies:\n- name: p\n  rules:\n  - {key: a}", "has no policy"),
        (
            "policies:\n- name: p\n  rules:\n  - {key_prefix: , policy: write}",
            "`key_prefix` has no value",
        ),
        (
            "policies:\n- name: web\nroles:\n- name: r\n  policies: [wbe]",
            "acl.yaml:4: error: there is no policy `wbe` in the files. Did you mean `web`?",
        ),
        (
            "policies:\n- {name: p, state: absent}\nroles:\n- {name: r, policies: [p]}",
            "`p` has `state: absent`",
        ),
        (
            "policies:\n- name: p\n---\npolicies:\n- name: P",
            "acl.yaml:5: error: duplicate: policy `p` is already declared at acl.yaml:2",
        ),
        (
            "tokens:\n- secret_id: {env: SAME}\n- secret_id: {env: SAME}",
            "acl.yaml:3: error: duplicate",
        ),
        ("tokens:\n- description: a\n- description: a", "acl.yaml:3: error: duplicate"),
        ("tokens:\n- local: true", "nothing identifies this token"),
        (
            "tokens:\n- description: a\n  polices: []",
            "acl.yaml:3: error: `polices` is not a field of `tokens`. Did you mean `policies`?",
        ),
        ("polices: []", "Did you mean `policies`?"),
        ("policies:\n- name: p\n  name: q", "acl.yaml:3: error: `name` appears twice"),
        ("policies:\n- name: Foo access", "`name` is not valid"),
        ("policies:\n- name: {{ service }}", "acl.yaml:2: error: `name` is an unrendered template"),
        ("policies:\n- name: {{ service }}-x", "acl.yaml:2: error: this is an unrendered template"),
        ("tokens:\n- secret_id: \"{{ vault_token }}\"", "unrendered template"),
        (
            "tokens:\n- secret_id: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    3132",
            "encrypted with Ansible Vault",
        ),
        ("$ANSIBLE_VAULT;1.1;AES256\n3132", "encrypted with Ansible Vault"),
        ("policies:\n\t- name: p", "not valid YAML"),
        ("policies:\n- name:\u{a0}p\n  description: d", "no-break space"),
        ("```yaml\npolicies: []\n```", "Markdown fence"),
    ] {
        let run = acl(project.write("acl.yaml", yaml), "check");
        assert_eq!(run.assert_says(expected).code, Some(1));
    }
}

#[test]
fn no_error_shows_a_secret() {
    let project = Project::bare();
    for yaml in [
        "tokens:\n- {secret_id:s3cr3t-value}",
        "tokens:\n- secret_id: \"s3cr3t-value\n",
        "tokens:\n- secret_id: [s3cr3t-value]",
        "tokens:\n- {secret_id: s3cr3t-value}\n- {secret_id: s3cr3t-value}",
        "tokens:\n- {accessor_id: s3cr3t-value, local: s3cr3t-value}",
    ] {
        acl(project.write("acl.yaml", yaml), "check").expect_failure().assert_never_says("s3cr3t");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let project = Project::bare();
    let levels = (1..30).map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    let chain = (1..200).map(|n| format!("x-{n}: &a{n} [*a{}]\n", n - 1));
    for (yaml, expected) in [
        (
            format!("x-0: &a0 a\n{}", levels.collect::<String>()),
            "aliases expand to more than 64 MiB",
        ),
        (format!("x-0: &a0 a\n{}", chain.collect::<String>()), "nest more than 64 deep"),
        (format!("policies: {}{}", "[".repeat(100), "]".repeat(100)), "nest more than 64 deep"),
        ("#".repeat(33 << 20), "larger than 32 MiB"),
    ] {
        acl(project.write("acl.yaml", &yaml), "check").expect_failure().assert_says(expected);
    }
}

#[test]
fn folders_are_read_in_any_encoding_with_a_mark() {
    let project = Project::bare();
    project
        .write("acl/a.yml", "\u{feff}policies:\r\n- name: p\r\n")
        .write("acl/notes.txt", "not: [yaml");
    let utf16: Vec<_> = "\u{feff}roles: [{name: r, policies: [p]}]"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    fs::write(project.dir().join("acl/b.YAML"), utf16).unwrap();
    project
        .palisade(&["acl", "check", "acl", "acl/a.yml"])
        .expect_success()
        .assert_says("No errors in 2 objects");

    fs::write(project.dir().join("acl/c.yaml"), b"roles:\n- description: caf\xe9").unwrap();
    project.palisade(&["acl", "check", "acl"]).expect_failure().assert_says("line 2 is not UTF-8");
}

#[test]
fn the_example_needs_no_secrets_to_be_checked() {
    let example = repository().join("examples/acl");
    Project::bare().palisade(&["acl", "check", example.to_str().unwrap()]).expect_success();
}

#[test]
fn the_schema_has_exactly_the_fields_that_are_read() {
    let project = Project::bare();
    let schema: Value = serde_json::from_str(&project.palisade(&["acl", "schema"]).stdout).unwrap();
    for (section, definition) in schema["properties"].as_object().unwrap() {
        let Some(pointer) = definition["items"]["$ref"].as_str() else { continue };
        let declared: Vec<_> = schema.pointer(&pointer[1..]).unwrap()["properties"]
            .as_object()
            .unwrap()
            .keys()
            .collect();
        let run =
            acl(project.write("acl.yaml", &json!({section: [{"qqqq": 1}]}).to_string()), "check");
        let list = run.stderr.split("The fields are ").nth(1).unwrap().split('.').next().unwrap();
        let mut read: Vec<_> = list.split(", ").collect();
        read.sort_unstable();
        assert_eq!(declared, read, "{section}");
    }
}
