//! `palisade map consul`. Its page is driven in Chromium, which takes commands through a Unix shell.

#[cfg(unix)]
mod exploring;
#[cfg(unix)]
mod overlays;
#[cfg(unix)]
mod traffic;
#[cfg(unix)]
mod truth;

use super::*;

fn draw(consul: &Consul, format: &str) -> String {
    consul.project().palisade(&["map", "consul", "--format", format]).expect_success().stdout
}

#[test]
fn in_a_diagram_two_wildcard_rules_are_no_chain_and_the_default_is_stated() {
    let diagram = draw(&shop(), "dot");
    for line in ["n0 -> n2 ", "n3 -> n0in ", "The default policy is deny"] {
        assert!(diagram.contains(line), "{diagram}");
    }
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
