//! Mistakes that are named before any request is sent.

use crate::lab::{Lab, edit, resource};

#[test]
fn each_mistake_is_named_with_its_fix() {
    let lab = Lab::new();
    let ip_list = "ip_list {\nhref = \"/orgs/1/sec_policy/draft/ip_lists/1\"\n}";
    let consumer = "consumers {\nlabel {\nhref = illumio-core_label.web.href\n}";
    for (kind, old, new, words) in [
        (
            "security_rule",
            consumer,
            &*format!("consumers {{\nexclusion = true\n{ip_list}"),
            "Only a `label` or `label_group` can be excluded",
        ),
        (
            "security_rule",
            "consumers {",
            "consumers {\nactors = \"ams\"",
            "`actors` and `label` cannot be given together",
        ),
        ("security_rule", "illumio-core_label.db.href", "\"db\"", "must be the href of one label"),
        (
            "security_rule",
            "providers = [\"workloads\"]",
            "providers = [\"virtual_services\"]",
            "remove `ingress_services`",
        ),
        (
            "security_rule",
            "enabled = true",
            "enabled = true\nnetwork_type = \"all\"",
            "to be IP lists",
        ),
        ("service", "proto = 6", "proto = 1", "`port` needs `proto` 6"),
        ("service", "port = 5432", "port = 5432\nto_port = 80", "must be greater than `port`"),
        ("ip_list", "10.1.9.50", "10.1.8.1", "is not a rising range"),
        ("ip_list", "10.1.0.0/16", "10.1.0.0/33", "must be an IP address or a CIDR block"),
        ("pairing_profile", "3600", "\"forever\"", "must be \"unlimited\" or a whole number"),
        (
            "container_cluster_workload_profile",
            "enforcement_mode = \"visibility_only\"",
            "",
            "other than \"idle\"",
        ),
        (
            "ven",
            "import {\nto = illumio-core_ven.web\nid = \"web-1.example.com\"\n}",
            "",
            "Only pairing can create",
        ),
    ] {
        lab.project.config(&edit(&resource(kind), old, new)).plan_fails().assert_says(words);
    }
    let hrefs = r#"resource "illumio-core_provisioning" "p" { objects = ["/orgs/1/labels/1"] }"#;
    lab.project.config(hrefs).plan_fails().assert_says("`revision` attribute");
    assert_eq!(lab.calls("POST", "").len(), 0);
}

#[test]
fn missing_settings_name_the_argument_and_the_variable() {
    for (variable, kind, words) in [
        ("ILLUMIO_PCE_HOST", "label", "`pce_host`"),
        ("ILLUMIO_API_KEY_SECRET", "label", "`api_secret`"),
        ("ILLUMIO_AES_GCM_KEY", "pairing_keys", "openssl rand -hex 32"),
    ] {
        let lab = Lab::new();
        lab.project
            .without_env(variable)
            .config(&resource(kind))
            .plan_fails()
            .assert_says(variable)
            .assert_says(words);
    }
}
