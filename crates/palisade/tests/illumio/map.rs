//! The page of `palisade map illumio`, in Chromium.

use palisade_testkit::browser::Browser;
use palisade_testkit::map_page::{arrows, click_every_arrow, overflowing_labels};
use serde_json::json;

use crate::lab::Lab;
use crate::provisioning::open_rule;
use crate::reach::{two_hosts, with};

fn open(lab: &Lab, flags: &[&str]) -> Browser {
    let run = lab.project.palisade(&[&["map", "illumio", "--format", "html"], flags].concat());
    let mut browser = Browser::start();
    browser.open(&run.expect_success().stdout);
    browser
}

#[test]
fn a_large_estate_opens_by_its_labels_and_a_host_is_found_in_its_group() {
    let lab = Lab::new();
    let label = |key: &str, value: String| json!({"href": lab.colleague("POST", "labels", json!({"key": key, "value": value}))});
    let roles = ["web", "api", "db"].map(|it| label("role", it.into()));
    for number in 0..15 {
        let app = label("app", format!("shop{number}"));
        for (place, role) in roles.iter().enumerate() {
            let interfaces = json!([{"name": "eth0", "address": format!("10.{number}.{place}.1")}]);
            let host = json!({"enforcement_mode": "full", "labels": [app, role], "interfaces": interfaces});
            lab.pce.pair(&format!("host-{number}-{place}"), &host);
        }
        let scoped = json!({"name": format!("shop{number}"), "scopes": [[{"label": app}]]});
        let rules = lab.colleague("POST", "sec_policy/draft/rule_sets", scoped) + "/sec_rules";
        for pair in roles.windows(2) {
            let ends = json!({"consumers": [{"label": pair[0]}], "providers": [{"label": pair[1]}],
                "ingress_services": [{"proto": 6, "port": 443}]});
            lab.colleague("POST", &rules, with(open_rule(), ends));
        }
    }
    let mut browser = open(&lab, &["--draft"]);
    assert_eq!(browser.texts(".node .caption"), ["3 groups"; 15]);
    browser.click("#toolbar a", "by role");
    assert_eq!(click_every_arrow(&mut browser), 2);
    browser.back();
    browser.click("#toolbar a", "by app");
    browser.click(".node", "app=shop7");
    assert_eq!(click_every_arrow(&mut browser), 2);
    assert_eq!(overflowing_labels(&mut browser), json!([]));

    browser.click("#search", "");
    browser.type_text("host-7-1");
    browser.press("Enter");
    assert_eq!(browser.texts("#details h2"), ["app=shop7 role=api (host-7-1)"]);
    assert_eq!(browser.texts("#details h3"), ["Callers (1)", "Calls (1)"]);
}

#[test]
fn what_no_ven_enforces_is_shown_as_open() {
    let (lab, _) = two_hosts(["visibility_only", "full"]);
    let mut browser = open(&lab, &[]);
    browser.click("#names a", "web");
    assert_eq!(browser.texts("#details h3"), ["Callers (1)", "Calls (1)"]);
    assert_eq!(click_every_arrow(&mut browser), 2);
    browser.click("#names a", "db");
    assert_eq!(browser.texts("#details h3"), ["Callers (0)", "Calls (0)"]);
}

#[test]
fn a_plan_is_marked() {
    let (lab, _) = two_hosts(["full", "full"]);
    let hcl = r#"
        resource "illumio-core_rule_set" "it" {
          name = "new"
          scopes {}
        }
        resource "illumio-core_security_rule" "it" {
          rule_set_href = illumio-core_rule_set.it.href
          enabled       = true
          consumers { actors = "ams" }
          providers { actors = "ams" }
          ingress_services {
            proto = 6
            port  = 22
          }
          resolve_labels_as {
            consumers = ["workloads"]
            providers = ["workloads"]
          }
        }"#;
    lab.project.config(hcl).run(&["plan", "-out=plan"]).expect_success();
    lab.project.write("plan.json", &lab.project.run(&["show", "-json", "plan"]).stdout);
    let mut browser = open(&lab, &["--plan", "plan.json", "--trust-environment"]);
    assert_eq!(
        arrows(&mut browser),
        ["db, web → db, web: allowed in part (22/tcp), the plan opens it"]
    );
    click_every_arrow(&mut browser);
}
