//! Whole service-intentions entries among other states' sources.

use palisade_testkit::{Action, Consul};

use super::{edit_entry, entry, grant_outside, grants};

/// The same entry in its two forms, with their addresses and import ids.
fn forms(sources: &[&str], policy: &str) -> [(String, &'static str, &'static str); 2] {
    let json: String =
        sources.iter().map(|it| format!(r#"{{ name = "{it}", action = "allow" }},"#)).collect();
    let blocks: String = sources
        .iter()
        .map(|it| format!("sources {{\nname = \"{it}\"\naction = \"allow\"\n}}\n"))
        .collect();
    let policy = format!("unmanaged_sources = {policy}\n");
    let untyped = entry("db", "service-intentions", "db", &format!("{{ sources = [{json}] }}"));
    let typed = format!(
        "resource \"consul_config_entry_service_intentions\" \"db\" {{\nname = \"db\"\n{policy}{blocks}}}"
    );
    [
        (
            untyped.replace("kind ", &format!("{policy}kind ")),
            "consul_config_entry.db",
            "service-intentions/db",
        ),
        (typed, "consul_config_entry_service_intentions.db", "db"),
    ]
}

#[test]
fn keep_leaves_other_sources_alone() {
    for form in 0..2 {
        let consul = Consul::modern();
        let project = consul.project();
        grant_outside(&consul, "early", "db", "allow");
        project.config(&forms(&["web", "api"], "\"keep\"")[form].0).apply();
        grant_outside(&consul, "late", "db", "deny");
        consul
            .project()
            .config(&forms(&["early"], "\"keep\"")[form].0)
            .apply_fails()
            .assert_says("from: early");
        project.assert_no_changes();

        project
            .config(&forms(&["web", "late"], "\"keep\"")[form].0)
            .apply_fails()
            .assert_says("An intention from late to db");
        grant_outside(&consul, "web", "db", "deny");
        project.config(&forms(&["web"], "\"keep\"")[form].0).apply();
        assert_eq!(grants(&consul, "db"), ["early:allow", "late:deny", "web:allow"]);
        project.destroy();
        assert_eq!(grants(&consul, "db"), ["early:allow", "late:deny"]);
    }
}

#[test]
fn keep_after_an_import_erases_nothing() {
    let consul = Consul::modern();
    let project = consul.project();
    grant_outside(&consul, "web", "db", "allow");
    grant_outside(&consul, "other", "db", "allow");
    let [_, (hcl, address, id)] = forms(&["web"], "\"keep\"");
    project.config(&hcl).import(address, id);
    project.apply().assert_says("from other stay in Consul");
    project.assert_no_changes();
    project.destroy();
    assert_eq!(grants(&consul, "db"), ["other:allow"]);
}

#[test]
fn unset_refuses_to_erase_unseen_sources_and_remove_erases_them() {
    for form in 0..2 {
        let consul = Consul::modern();
        let project = consul.project();
        grant_outside(&consul, "early", "db", "allow");
        let (hcl, address, _) = &forms(&["web"], "null")[form];
        project
            .config(hcl)
            .apply_fails()
            .assert_says("from: early")
            .assert_says("unmanaged_sources");
        assert_eq!(project.addresses(), [""; 0]);

        project.config(&forms(&["web"], "\"remove\"")[form].0).apply();
        assert_eq!(grants(&consul, "db"), ["web:allow"]);
        grant_outside(&consul, "late", "db", "allow");
        (project.config(hcl).apply())
            .assert_changes(&[(address, Action::Update)])
            .assert_says("This plan erases intentions that it did not write");
        assert_eq!(grants(&consul, "db"), ["web:allow"]);

        // Drift that the configuration comes to name is its own from then on. The rest is not.
        grant_outside(&consul, "named", "db", "allow");
        project.config(&forms(&["web", "named"], "null")[form].0).apply();
        grant_outside(&consul, "late", "db", "deny");
        project.destroy();
        assert_eq!(grants(&consul, "db"), ["late:deny"]);
    }
}

#[test]
fn drift_shows_without_what_the_server_fills_in() {
    let consul = Consul::modern();
    let project = consul.project();
    let sources =
        r#"{ Sources = [{ Name = "*", Action = "deny" }, { Name = "web", Action = "allow" }] }"#;
    project.config(&entry("db", "service-intentions", "db", sources)).apply();
    project.assert_no_changes();
    project
        .plan_import("consul_config_entry.db", "service-intentions/db")
        .assert_says("0 to change");
    edit_entry(&consul, "/v1/config/service-intentions/db", |it| {
        it["Sources"][0]["Description"] = "added".into()
    });
    project.plan().assert_says(r#"- Description = "added""#).assert_never_says("Precedence");
}
