//! What users of illumio/illumio-core reported.

use palisade_pce_simulator::Profile::{Saas, V21_5, V22_5};
use palisade_pce_simulator::{Assumptions, Fault};
use palisade_testkit::{Action, assert_includes};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource, without};

#[test]
fn a_rule_set_can_be_disabled_and_keeps_its_rules() {
    let (lab, hcl) = (Lab::new(), resource("security_rule"));
    lab.project.config(&hcl).apply();
    lab.project.assert_no_changes();
    lab.project.config(&edit(&hcl, "name = \"shop\"", "name = \"shop\"\nenabled = false")).apply();
    assert_eq!(lab.calls("PUT", "rule_sets")[0].body, json!({"enabled": false}));
    assert_includes(
        &lab.get(&lab.href("rule_set.shop")),
        &json!({"enabled": false, "rules": [{"enabled": true}]}),
    );
}

fn void_rule() -> String {
    edit(&resource("security_rule"), "label.db.href", "label.shop.href")
}

#[test]
fn a_rule_that_its_scope_voids_is_refused_at_apply_and_then_at_plan() {
    let lab = Lab::new();
    let cause = "it uses app=shop, but the scope [app=shop] already fixes that key";
    lab.project.config(&void_rule()).apply_fails().assert_says(cause);
    assert_eq!(lab.get(&lab.href("rule_set.shop"))["rules"], json!([]));
    lab.project.plan_fails().assert_says(cause).assert_says("ineffective_rules");
}

#[test]
fn a_void_rule_only_warns_when_allowed_or_unchanged() {
    let lab = Lab::new();
    let lenient =
        format!("provider \"illumio-core\" {{\nineffective_rules = \"warn\"\n}}\n{}", void_rule());
    lab.project.config(&lenient).apply().assert_says("would ignore this rule in every scope");
    lab.project.config(&void_rule()).assert_no_changes().assert_says("would ignore this rule");
    lab.project
        .config(&edit(&void_rule(), "enabled = true", "enabled = true\nstateless = true"))
        .plan_fails();

    // Moving the label out of the scope mends the rule, though the PCE still has the old scope.
    let mended = edit(
        &void_rule(),
        "scopes {\nlabel {\nhref = illumio-core_label.shop.href\n}\n}",
        "scopes {}",
    );
    lab.project
        .config(&edit(&mended, "enabled = true", "enabled = true\nstateless = true"))
        .apply()
        .assert_never_says("ignore");
}

#[test]
fn a_clash_in_some_scopes_or_from_a_scope_edit_warns() {
    let lab = Lab::new();
    let hcl = resource("security_rule");
    lab.project.config(&hcl).apply();
    let narrowed =
        edit(&hcl, "scopes {", "scopes {\nlabel {\nhref = illumio-core_label.web.href\n}");
    lab.project.config(&narrowed).plan().assert_says("The PCE will ignore a rule");
    lab.project
        .config(&edit(&void_rule(), "scopes {", "scopes {}\nscopes {"))
        .apply()
        .assert_says("in some scopes");
}

#[test]
fn consumers_outside_the_scope_may_use_its_keys() {
    let hcl = edit(&resource("security_rule"), "label.web.href", "label.shop.href");
    let hcl = edit(&hcl, "enabled = true", "enabled = true\nunscoped_consumers = true");
    Lab::new().project.config(&hcl).apply().assert_never_says("ignore");
}

#[test]
fn creating_firewall_settings_keeps_what_is_not_mentioned() {
    let lab = Lab::new();
    let block = "containers_inherit_host_policy_scopes {\nlabel {\nhref = illumio-core_label.web.href\n}\n}";
    let hcl = format!(
        "{}resource \"illumio-core_firewall_settings\" \"this\" {{\n{block}\n}}",
        resource("label")
    );
    lab.project.config(&hcl).apply();
    let expected = json!({
        "static_policy_scopes": [[{"label": {"value": "Quarantine"}}]],
        "containers_inherit_host_policy_scopes": [[{"label": {"value": "web"}}]],
    });
    assert_includes(&lab.get("sec_policy/draft/firewall_settings"), &expected);
    let state = lab.project.attributes("illumio-core_firewall_settings.this");
    assert_eq!(state["static_policy_scopes"][0]["label"][0]["value"], "Quarantine");
    lab.project.assert_no_changes();
}

#[test]
fn pairing_keys_for_another_profile_are_new_keys() {
    let lab = Lab::new();
    let hcl = resource("pairing_keys")
        + "resource \"illumio-core_pairing_profile\" \"db\" {\nname = \"db\"\nenabled = true\n}\n";
    lab.project.config(&hcl).apply();
    let moved = lab.project.config(&edit(&hcl, "profile.web.href", "profile.db.href")).apply();
    moved.assert_changes(&[("illumio-core_pairing_keys.web", Action::Replace)]);
    let counts = ["web", "db"]
        .map(|name| lab.pce.pairing_keys(&lab.href(&format!("pairing_profile.{name}"))).len());
    assert_eq!(counts, [0, 2]);
}

#[test]
fn a_failed_update_keeps_the_prior_state() {
    let (lab, hcl) = (Lab::new(), resource("pairing_keys"));
    lab.project.config(&hcl).apply();
    let before = lab.project.attributes("illumio-core_pairing_keys.web");
    lab.pce.fail_next("POST", "pairing_key", Fault::Refuse(406));
    lab.project.config(&edit(&hcl, "count = 2", "count = 3")).apply_fails();
    assert_eq!(lab.project.attributes("illumio-core_pairing_keys.web"), before);
}

#[test]
fn pairing_keys_go_quietly_when_their_profile_is_gone() {
    let (lab, hcl) = (Lab::new(), resource("pairing_keys"));
    lab.project.config(&hcl).apply();
    lab.colleague("DELETE", &lab.href("pairing_profile.web"), Value::Null);
    assert_eq!(lab.project.plan().action("illumio-core_pairing_keys.web"), Some(Action::Create));
    lab.project.run(&["destroy", "-auto-approve", "-refresh=false"]).expect_success();
}

#[test]
fn a_managed_workload_is_sent_only_what_changed() {
    let lab = Lab::on(V22_5);
    lab.pce.pair("web-1.example.com", &json!({"name": "web-1", "enforcement_mode": "selective"}));
    let hcl = edit(
        &resource("managed_workload"),
        "labels {\nhref = illumio-core_label.web.href\n}",
        "description = \"test\"",
    );
    lab.project.config(&hcl).apply();
    assert_eq!(lab.calls("PUT", "workloads")[0].body, json!({"description": "test"}));
}

#[test]
fn a_binding_provisions_its_virtual_service_and_the_service_behind_it() {
    let lab = Lab::new();
    let theirs = lab.colleague("POST", "sec_policy/draft/ip_lists", json!({"name": "theirs"}));
    let active = "replace(illumio-core_virtual_service.orders.href, \"draft\", \"active\")";
    lab.project
        .config(&edit(
            &resource("service_binding"),
            "illumio-core_virtual_service.orders.href",
            active,
        ))
        .apply();
    assert!(lab.active("service.postgres").is_some());
    assert_eq!((lab.count("service_bindings"), lab.pending()), (1, vec![theirs]));
    lab.project.config(&resource("service_binding")).assert_no_changes();
}

#[test]
fn a_hosted_pce_is_named_as_the_reason_at_plan() {
    let lab = Lab::on(Saas);
    for kind in ["organization_settings", "syslog_destination"] {
        lab.project.config(&resource(kind)).plan_fails().assert_says("hosted by Illumio (SaaS)");
    }
}

fn excluding() -> String {
    edit(&resource("security_rule"), "consumers {", "consumers {\nexclusion = true")
}

#[test]
fn an_excluded_label_is_sent_read_back_and_in_effect() {
    let lab = Lab::on(V22_5);
    lab.project.config(&excluding()).apply();
    lab.project.assert_no_changes();
    let [web, db] = ["web", "db"].map(|role| {
        let labels =
            ["shop", role].map(|label| json!({"href": lab.href(&format!("label.{label}"))}));
        lab.colleague("POST", "workloads", json!({"name": role, "labels": labels}))
    });
    let allowed = |from: &str| {
        lab.count(&format!(
            "sec_policy/draft/allow?src_workload={from}&dst_workload={db}&port=5432&protocol=6"
        ))
    };
    assert_eq!([allowed(&web), allowed(&db)], [0, 1]);
}

#[test]
fn newer_features_are_refused_with_the_version_that_they_need() {
    let lab = Lab::on(V21_5);
    let subnets = edit(
        &resource("security_rule"),
        "enabled = true",
        "enabled = true\nuse_workload_subnets = [\"providers\"]",
    );
    let endpoints =
        edit(&resource("workload_settings"), "value = 600", "value = 600\nven_type = \"endpoint\"");
    for (hcl, version) in [
        (excluding(), "22.2"),
        (subnets, "22.3"),
        (resource("label_type"), "22.5"),
        (endpoints, "23.1"),
        (resource("deny_rule"), "24.2"),
    ] {
        lab.project
            .config(&hcl)
            .plan_fails()
            .assert_says(&format!("needs PCE {version} or later, and this one is 21.5.10"));
    }
}

#[test]
fn a_container_profiles_pairing_key_is_kept_if_the_pce_gives_one() {
    for given in [true, false] {
        let (lab, hcl) = (Lab::new(), resource("container_cluster_workload_profile"));
        lab.pce.assume(Assumptions { container_profiles_have_keys: given, ..Default::default() });
        lab.project.config(&hcl).apply();
        lab.project.config(&edit(&hcl, "visibility_only", "full")).apply();
        let key = &lab.project.attributes("illumio-core_container_cluster_workload_profile.shop")["pairing_key"];
        assert_eq!((key.is_string(), key.is_null()), (given, !given));
    }
}

#[test]
fn an_exact_name_is_found_past_row_500_and_among_null_names() {
    let lab = Lab::new();
    let mut workloads: Vec<_> = (0..550).map(|n| json!({"name": format!("TEST-{n}")})).collect();
    workloads.extend([json!({"hostname": "nameless"}), json!({"name": "TEST"})]);
    lab.colleague("PUT", "workloads/bulk_create", workloads.into());
    let lookup = |name: &str, arguments: &str| {
        format!(
            "data \"illumio-core_workloads\" \"{name}\" {{\n{arguments}\n}}\noutput \"{name}\" {{\nvalue = length(data.illumio-core_workloads.{name}.items)\n}}\n"
        )
    };
    let lookups = [
        ("exact", "name = \"TEST\"\nmatch_type = \"exact\"\nmax_results = 1"),
        ("partial", "name = \"test\""),
        ("limited", "max_results = 510"),
        ("unfiltered", "match_type = \"exact\""),
    ];
    lab.project.config(&lookups.map(|(name, arguments)| lookup(name, arguments)).concat()).apply();
    assert_eq!(lookups.map(|(name, _)| lab.project.output(name)), [1, 551, 510, 552]);
}

#[test]
fn import_by_name_is_exact_and_refuses_to_guess() {
    let lab = Lab::new();
    let service = |name: &str| {
        lab.colleague(
            "POST",
            "sec_policy/draft/services",
            json!({"name": name, "service_ports": [{"proto": 6}]}),
        )
    };
    let import = || {
        lab.project.run(&["import", "illumio-core_service.postgres", "PostgreSQL"]).expect_failure()
    };
    lab.project.config(&resource("service"));
    service("PostgreSQL replica");
    import().assert_says("No service is named \"PostgreSQL\"");
    let twins = [service("PostgreSQL"), service("PostgreSQL")];
    import().assert_says(&twins[0]).assert_says(&twins[1]);
}

#[test]
fn deleting_a_service_that_a_rule_still_uses_says_how_to_order_it() {
    let (lab, hcl) = (Lab::new(), resource("security_rule"));
    lab.project.config(&hcl).apply();
    let inline = edit(
        &without(&hcl, "service.postgres"),
        "href = illumio-core_service.postgres.href",
        "proto = 6",
    );
    lab.project.config(&inline).apply_fails().assert_says("create_before_destroy");
}
