//! The policy from `needs` is enough for each example, and has no rule to spare.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use palisade_testkit::consul::{MANAGEMENT_TOKEN, Options};
use palisade_testkit::repository;
use serde_json::json;

use super::*;

/// They take Enterprise, a second cluster, a cluster without tokens, or Consul 1.17's v2 API.
const CANNOT_RUN: [&str; 8] = [
    "consul_acl_bootstrap",
    "consul_admin_partition",
    "consul_config_entry_v2_exported_services",
    "consul_license",
    "consul_namespace",
    "consul_network_area",
    "consul_network_segments",
    "resources/consul_peering/",
];

#[test]
fn the_policy_is_enough_and_every_rule_is_needed() {
    let consul = server(Consul::options());
    consul.request("PUT", "/v1/kv/config/db/host", "db");
    for example in [
        "resources/consul_service",
        "ephemeral-resources/consul_keys",
        "data-sources/consul_key_prefix",
    ] {
        prove(&consul, example);
    }
}

#[test]
#[ignore = "takes minutes, and Consul 1.16"]
fn so_it_is_for_every_example() {
    let consul = server(Consul::options().current());
    let mut failed = Vec::new();
    for folder in ["resources", "ephemeral-resources", "data-sources"] {
        if folder == "data-sources" {
            add_objects_to_look_up(&consul);
        }
        let entries = fs::read_dir(repository().join("examples").join(folder)).unwrap();
        let mut examples: Vec<_> =
            entries.map(|it| format!("{folder}/{}/", it.unwrap().file_name().display())).collect();
        examples.retain(|it| {
            it.contains("/consul_") && !CANNOT_RUN.iter().any(|part| it.contains(part))
        });
        examples.sort();
        // A failure is printed as it happens, and the other examples still run.
        let fails =
            |example: &String| catch_unwind(AssertUnwindSafe(|| prove(&consul, example))).is_err();
        failed.extend(examples.into_iter().filter(fails));
    }
    assert_eq!(failed, [""; 0]);
}

fn server(options: Options) -> Consul {
    let consul = options.gossip_key("MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=").start();
    let config =
        json!({"Host": "https://127.0.0.1:1", "CACert": certificate(), "ServiceAccountJWT": JWT});
    consul.put(
        "/v1/acl/auth-method",
        &json!({"Name": "k8s", "Type": "kubernetes", "Config": config}),
    );
    consul
}

fn certificate() -> String {
    palisade_testkit::server::Certificates::generate().ca
}

fn add_objects_to_look_up(consul: &Consul) {
    consul.request("PUT", "/v1/kv/config/db/host", "db");
    consul.put("/v1/acl/role", &json!({"Name": "web"}));
    consul
        .put("/v1/config", &json!({"Kind": "service-defaults", "Name": "web", "Protocol": "http"}));
    consul.post("/v1/peering/token", &json!({"PeerName": "eu"}));
    let service = json!({"Service": "postgres", "Tags": ["primary"]});
    let node = json!({"Node": "db", "Address": "192.0.2.1", "NodeMeta": {"external-node": "true"}, "Service": service});
    consul.put("/v1/catalog/register", &node);
}

/// Applies the example without each rule in turn, then applies, refreshes and destroys it.
fn prove(consul: &Consul, example: &str) {
    let config =
        fs::read_to_string(repository().join("examples").join(example).join("main.tf")).unwrap();
    let mut project =
        consul.project().env("TF_VAR_cluster_ca", &certificate()).env("TF_VAR_reviewer_jwt", JWT);
    // The server has a `k8s`, for the examples that refer to one.
    let is_method = example.starts_with("resources/consul_acl_auth_method");
    project.config(&if is_method { config.replace("= \"k8s\"", "= \"k9s\"") } else { config });

    let (policy, plan) = needs(&mut project, &[]);
    let rules: Vec<_> = policy.lines().filter(|it| !it.starts_with('#')).collect();
    println!("{example}: {}", rules.join(" "));
    let finds_less = policy.contains("finds less");
    let found = |state: &Value| state.pointer("/values/root_module/resources/0/values").cloned();
    for spared in &rules {
        let fewer: Vec<_> = rules.iter().copied().filter(|it| it != spared).collect();
        project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with(&fewer.join("\n")));
        let run = project.run(&["apply", "-auto-approve"]);
        if run.succeeded() {
            let state = serde_json::from_str(&project.run(&["show", "-json"]).stdout).unwrap();
            let has_less = finds_less && found(&state) != found(&plan["prior_state"]);
            assert!(has_less, "{example} does without {spared}");
        } else if run.text().contains("Permission denied") {
            run.assert_says("needs the rule");
        }
        if project.dir().join("terraform.tfstate").exists() && !project.addresses().is_empty() {
            project.set_env("CONSUL_HTTP_TOKEN", MANAGEMENT_TOKEN);
            project.destroy();
        }
    }
    project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with(&policy));
    project.run(&["apply", "-auto-approve"]).expect_success().assert_never_says("Check block");
    if finds_less {
        let state = serde_json::from_str(&project.run(&["show", "-json"]).stdout).unwrap();
        assert_eq!(found(&state), found(&plan["prior_state"]), "{example}");
    }
    if project.addresses().iter().all(|it| it.starts_with("data.")) {
        return;
    }
    for (planning, run) in
        [(&[][..], &["plan"][..]), (&["-destroy"], &["destroy", "-auto-approve"])]
    {
        let (policy, _) = needs(&mut project, planning);
        project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with(&policy));
        project.run(run).expect_success();
    }
}

/// Plans with every right, and gives the policy for that plan, and the plan.
fn needs(project: &mut Project, flags: &[&str]) -> (String, Value) {
    project.set_env("CONSUL_HTTP_TOKEN", MANAGEMENT_TOKEN);
    project.run(&[&["plan", "-out=tfplan"], flags].concat()).expect_success();
    let plan = project.run(&["show", "-json", "tfplan"]).stdout;
    let run = project.write("plan.json", &plan).palisade(&["acl", "needs", "plan.json"]);
    (run.expect_success().stdout, serde_json::from_str(&plan).unwrap())
}
