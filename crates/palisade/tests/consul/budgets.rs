//! How many requests and connections a run may take.

use std::time::Duration;

use palisade_testkit::Consul;

const ENTRY: &str = r#"resource "consul_config_entry" "it" {
  count       = COUNT
  kind        = "service-defaults"
  name        = "s${count.index}"
  config_json = jsonencode({ Protocol = "http" })
}"#;
const INTENTION: &str = r#"resource "consul_intention" "it" {
  count            = COUNT
  source_name      = "s${count.index}"
  destination_name = "old${count.index % 10}"
  action           = "allow"
}"#;
const SOURCE: &str = r#"resource "consul_service_intention" "it" {
  count            = COUNT
  source_name      = "s${count.index}"
  destination_name = "new${count.index % 10}"
  action           = "allow"
}"#;
const POLICY: &str = r#"resource "consul_acl_policy" "it" {
  count = COUNT
  name  = "s${count.index}"
  rules = "operator = \"read\""
}"#;
const TOKEN: &str = r#"resource "consul_acl_token" "it" {
  count       = COUNT
  description = "s${count.index}"
}"#;

fn times(count: usize, resource: &str) -> String {
    resource.replace("COUNT", &count.to_string())
}

#[test]
fn a_plan_of_one_resource_takes_two_requests_and_no_list() {
    let open = Consul::options().without_acls().modern().start();
    let guarded = Consul::modern();
    let all = [ENTRY, INTENTION, SOURCE, POLICY, TOKEN];
    for (consul, resources) in [(&open, &all[..3]), (&guarded, &all[..])] {
        for resource in resources {
            let (project, relay) = consul.relayed_project();
            project.config(&times(1, resource)).apply();
            relay.take_requests();
            project.assert_no_changes();
            let paths: Vec<_> = relay.requests().into_iter().map(|it| it.path).collect();
            // A `consul_intention` always names a namespace, so the edition has to be known.
            let budget = if *resource == INTENTION { 3 } else { 2 };
            assert!(paths.len() <= budget, "{paths:?}");
            let reads_one_object =
                |path: &&String| path.matches('/').count() == 4 && !path.ends_with("/self");
            assert_eq!(paths.iter().filter(reads_one_object).count(), 1, "{paths:?}");
        }
    }
}

#[test]
fn a_large_run_keeps_to_its_requests_and_to_ten_connections() {
    let consul = Consul::modern();
    for (resource, requests_each) in [(ENTRY, 2), (INTENTION, 2), (SOURCE, 3)] {
        let (project, relay) = consul.relayed_project();
        relay.set_latency(Duration::from_millis(20));
        project.config(&times(60, resource)).apply();
        let (requests, connections) = (relay.take_requests().len(), relay.connections());
        // The plan and the apply each look for entries that exist: eight singly, then by a list.
        let looks = if resource == ENTRY { 2 * 9 + 1 } else { 0 };
        assert!(requests <= 60 * requests_each + looks + 4, "{requests} requests for {resource}");
        let of_the_plan = if resource == ENTRY { 10 } else { 1 };
        assert!(connections <= 10 + of_the_plan, "{connections} connections for {resource}");

        project.assert_no_changes();
        assert!(relay.requests().len() <= 11, "{:?}", relay.requests());
    }
}
