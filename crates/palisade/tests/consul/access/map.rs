use palisade_testkit::browser::drive;

use super::*;

const HELPERS: &str = r#"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const click = (element) => element.dispatchEvent(new MouseEvent("click"));
    const texts = (selector) => all(selector).map((it) => it.textContent);
    const search = (text) => {
      const box = document.getElementById("search");
      box.value = text;
      box.dispatchEvent(new Event("input"));
    };
"#;

fn draw(consul: &Consul, format: &str) -> String {
    consul.project().palisade(&["map", "consul", "--format", format]).expect_success().stdout
}

#[test]
fn the_page_gives_reasons_and_findings_and_names_stay_text() {
    let consul = shop();
    let markup = "<img src=x onerror=\"document.title='run'\">é";
    let description = "</script><script>document.title='run'</script>";
    put_sources(
        &consul,
        "cache",
        json!([{"Name": markup, "Action": "allow", "Description": description}]),
    );
    consul.put(
        "/v1/catalog/register",
        &json!({"Node": "n", "Address": "192.0.2.1", "Service": {"Service": "db"}}),
    );
    let script = r##"
        const seen = { nodes: texts(".node title"), edges: all(".edge").length };
        click(all(".edge").find((it) => it.textContent.includes("img")));
        seen.reason = texts("#details p");
        search("DB");
        seen.found = texts("#names button");
        click(all("#names button")[0]);
        seen.callers = texts("#details button");
        search("");
        click(document.getElementById("show-findings"));
        seen.findings = texts("#view button");
        return { ...seen, title: document.title, images: all("img").length };
    "##;
    let page = draw(&consul, "html");
    assert!(!page.contains("hush"));
    let seen = drive(&page, &format!("{HELPERS}{script}"));
    assert_eq!(seen["title"], "Consul intentions in dc1", "{seen}");
    assert_eq!((&seen["edges"], &seen["images"]), (&json!(6), &json!(0)));
    assert_eq!(seen["nodes"], json!(["*", markup, "api", "cache", "db", "metrics", "web"]));
    assert_eq!(seen["reason"][2], description);
    assert_eq!(seen["found"], json!(["db"]));
    assert_eq!(seen["callers"], json!(["* denied", "api allowed", "metrics depends"]));
    let findings = seen["findings"].to_string();
    for words in [
        "lets metrics call any service",
        "no effect at db, where * => db (deny)",
        "cache has grants",
        "can be got around by metrics",
    ] {
        assert!(findings.contains(words), "{findings}");
    }
    assert!(!findings.contains("db has grants"), "{findings}");
}

#[test]
fn the_matrix_agrees_with_the_server() {
    let consul = start_with_default("deny");
    let intentions = random_intentions(&mut Rng::with_seed(5), 9);
    for ((source, destination), action) in &intentions {
        create(&consul, source, destination, action);
    }
    for name in SERVICES {
        consul.put(
            "/v1/catalog/register",
            &json!({"Node": "n", "Address": "192.0.2.1", "Service": {"Service": name}}),
        );
    }
    let script = r#"click(document.getElementById("show-matrix")); return all("td button").map((it) => it.title);"#;
    let cells = drive(&draw(&consul, "html"), &format!("{HELPERS}{script}"));
    for ((source, destination), allowed) in verdicts(&consul) {
        let cell =
            format!("{source} → {destination}: {}", if allowed { "allowed" } else { "denied" });
        let has = |cell: &str| cells.as_array().unwrap().contains(&cell.into());
        let is_disputed = may_be_disputed(&intentions, source, destination)
            && has(&format!("{source} → {destination}: unknown"));
        assert!(has(&cell) || is_disputed, "{cell} is not in {cells}");
    }
}

#[test]
fn two_thousand_services_are_shown_a_part_at_a_time() {
    let consul = Consul::modern();
    for hub in 0..10 {
        let sources =
            (0..199).map(|n| json!({"Name": format!("app-{hub}-{n}"), "Action": "allow"}));
        put_sources(&consul, &format!("hub-{hub}"), sources.collect());
    }
    let script = r##"
        const drawn = all(".node").length;
        click(document.getElementById("show-matrix"));
        const cells = all("td button").length;
        search("app-7-198");
        return { drawn, cells, open: all("td button.allowed").map((it) => it.title), summary: texts("#summary") };
    "##;
    let expected = json!({"drawn": 200, "cells": 900, "open": ["app-7-198 → hub-7: allowed"], "summary": ["2000 services, 1990 paths."]});
    assert_eq!(drive(&draw(&consul, "html"), &format!("{HELPERS}{script}")), expected);
}

#[test]
fn names_stay_text_in_diagrams() {
    let consul = Consul::start();
    create(&consul, "é\"|<b>\\", "db", "deny");
    let (dot, mermaid) = (draw(&consul, "dot"), draw(&consul, "mermaid"));
    assert!(dot.contains(r#"n1 [label="é\"|<b>\\"];"#) && dot.contains("n1 -> n0"), "{dot}");
    assert!(
        mermaid.contains("n1[\"é#34;#124;#60;b#62;#92;\"]\n  n1 -.->|\"denied\"| n0"),
        "{mermaid}"
    );
}

#[test]
fn a_partial_view_is_said_in_every_format() {
    let consul = Consul::start();
    create(&consul, "web", "db", "allow");
    let token = consul
        .token_with(r#"service "db" { policy = "read" } agent_prefix "" { policy = "read" }"#);
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &token);
    for format in ["html", "dot", "mermaid", "json"] {
        project.palisade(&["map", "consul", "--format", format]).assert_says("The view is partial");
        assert!(!draw(&consul, format).contains("The view is partial"));
    }
}
