//! Entries that need each other.

use palisade_testkit::{Consul, Fault};
use serde_json::json;

use super::entry;

fn chain(subsets: &str, used: &str) -> [String; 3] {
    let route = format!(r#"{{ Routes = [{{ Destination = {{ ServiceSubset = "{used}" }} }}] }}"#);
    [
        entry("defaults", "service-defaults", "web", r#"{ Protocol = "http" }"#),
        entry("resolver", "service-resolver", "web", &format!("{{ Subsets = {{ {subsets} }} }}")),
        entry("router", "service-router", "web", &route),
    ]
}

const L7: &str = r#"resource "consul_service_intention" "l7" {
  source_name      = "till"
  destination_name = "web"
  permissions {
    action = "allow"
    http { path_prefix = "/" }
  }
}
"#;

#[test]
fn they_apply_and_destroy_without_references() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    // Holds back what must come first, so that the others are sure to be refused.
    relay.script(|request, _| {
        let is_first = request.json()["Kind"] == "service-defaults"
            || request.is("DELETE", "/v1/config/service-router");
        std::thread::sleep(std::time::Duration::from_millis(if is_first { 500 } else { 0 }));
        None
    });
    relay.fail_next(1, "PUT", "/v1/config", Fault::ResetAfter);
    project
        .config(&(chain("v1 = {}", "v1").concat() + L7))
        .apply()
        .assert_never_says("overwritten");
    project.assert_no_changes();
    project.destroy();
    for kind in ["defaults", "resolver", "router", "intentions"] {
        assert_eq!(consul.get(&format!("/v1/config/service-{kind}")), json!([]));
    }
}

#[test]
fn a_wait_that_runs_out_says_what_is_missing() {
    let consul = Consul::modern();
    let project = consul.project().env("PALISADE_RETRY_TIMEOUT", "1s");
    (project.config(L7).apply_fails())
        .assert_says("need a service-defaults entry with protocol http")
        .assert_says("reference it");
}

#[test]
fn a_subset_removed_with_its_users_gets_advice() {
    let consul = Consul::start();
    let mut project = consul.project();
    let referenced = |subsets, used| {
        let [defaults, resolver, router] = chain(subsets, used);
        defaults + &resolver + &router.replace("\"web\"", "consul_config_entry.resolver.name")
    };
    project.config(&referenced("v1 = {}, v2 = {}", "v2")).apply();
    project.set_env("PALISADE_RETRY_TIMEOUT", "1s");
    project
        .config(&referenced("v1 = {}", "v1"))
        .apply_fails()
        .assert_says("To remove one, apply twice");
}
