//! Many types in one run.

use palisade_testkit::{Consul, Fault};

const HUNDRED: &str = r#"
resource "consul_acl_policy" "p" {
  count = 20
  name  = "p${count.index}"
  rules = "key \"k${count.index}\" { policy = \"read\" }"
}
resource "consul_acl_token" "t" {
  count    = 20
  policies = [consul_acl_policy.p[count.index].name]
}
resource "consul_acl_role" "r" {
  count    = 10
  name     = "r${count.index}"
  policies = [consul_acl_policy.p[count.index].id]
}
resource "consul_config_entry" "c" {
  count       = 15
  kind        = "service-defaults"
  name        = "c${count.index}"
  config_json = jsonencode({ Protocol = "http" })
}
resource "consul_intention" "i" {
  count            = 10
  source_name      = "i${count.index}"
  destination_name = "by-id"
  action           = "allow"
}
resource "consul_service_intention" "s" {
  count            = 10
  source_name      = "s${count.index}"
  destination_name = "shared"
  action           = "allow"
}
resource "consul_key_prefix" "k" {
  count       = 10
  path_prefix = "k${count.index}/"
  subkeys     = { a = "1" }
}
resource "consul_prepared_query" "q" {
  count   = 5
  name    = "q${count.index}"
  service = "web"
}
"#;

fn census(consul: &Consul) -> [usize; 7] {
    let lists = [
        "acl/policies",
        "acl/tokens",
        "acl/roles",
        "config/service-defaults",
        "connect/intentions",
        "kv/?keys",
        "query",
    ];
    lists.map(|list| {
        consul.find(&format!("/v1/{list}")).map_or(0, |it| it.as_array().unwrap().len())
    })
}

#[test]
fn with_one_request_in_ten_failing_nothing_is_lost_or_doubled() {
    for seed in [1, 2] {
        let consul = Consul::modern();
        let (project, relay) = consul.relayed_project();
        let before = census(&consul);
        relay.inject(seed, 0.1, &Fault::PASSING);
        project.config(HUNDRED).apply();
        let added: Vec<_> =
            census(&consul).iter().zip(before).map(|(after, before)| after - before).collect();
        assert_eq!(added, [20, 20, 10, 15, 20, 10, 5]);
        project.assert_no_changes();
        project.destroy();
        assert_eq!(census(&consul), before);
        assert!(relay.injected().len() > 20);
    }
}

#[test]
fn what_a_query_finds_imports_with_no_change() {
    let consul = Consul::modern();
    let typed = palisade_testkit::example("resources/consul_config_entry_service_router")
        + &palisade_testkit::example("resources/consul_config_entry_service_resolver")
            .replace("web", "db");
    consul
        .project()
        .config(&(HUNDRED.replace("= 20", "= 2").replace("= 10", "= 2") + &typed))
        .apply();
    let types = "acl_policy acl_token acl_role config_entry config_entry_service_defaults config_entry_service_intentions \
        config_entry_service_resolver config_entry_service_router intention source_intentions prepared_query node";
    let lists = types
        .split(' ')
        .map(|it| format!("list \"consul_{it}\" \"{it}\" {{\n provider = consul\n}}\n"));
    let finder = consul.project();
    finder.config(r#"provider "consul" {}"#).write("all.tfquery.hcl", &lists.collect::<String>());
    finder.run(&["query", "-generate-config-out=found.tf"]).expect_success();
    let plan = finder.plan();
    plan.assert_says("to import, 0 to add, 0 to change, 0 to destroy");
    for name in types.split(' ') {
        plan.assert_says(&format!("# consul_{name}.{name}_0 will be imported"));
    }
}
