use palisade_testkit::assert_includes;

use super::review::{intention, plan, project_at};
use super::*;

const GUARDRAILS: &str = r#"
groups:
  dmz: ["dmz-*", {tag: edge}, {meta: {zone: dmz}}]
guardrails:
  - name: the DMZ never reaches payments
    never: {from: dmz, to: payments}
  - name: only management writes secrets
    system: acl
    only: {from: {policy: global-management}, to: {key: "secrets/*"}, access: write}
"#;

const GRANTS: &str = r#"
resource "consul_node" "it" {
  name    = "kiosk"
  address = "192.0.2.1"
}
resource "consul_service" "web" {
  name = "web"
  node = consul_node.it.name
  tags = ["edge"]
}
resource "consul_acl_policy" "all" {
  name  = "all"
  rules = "key_prefix \"\" { policy = \"write\" }"
}
resource "consul_acl_token" "ci" {
  description = "ci"
  policies    = [consul_acl_policy.all.name]
}
"#;

#[test]
fn a_plans_breaches_are_told_from_those_that_were_there() {
    let consul = start_with_default("deny");
    let project = project_at(&consul);
    project.write("rules.yaml", GUARDRAILS);
    let verify = |flags: &[&str]| project.palisade(&[&["verify", "rules.yaml"], flags].concat());
    create(&consul, "web", "payments", "allow");
    verify(&[])
        .expect_success()
        .assert_says("2 guardrails hold")
        .assert_says("rules.yaml:3: `dmz-*` matches nothing");

    let gateway = json!({"Service": "gateway", "Meta": {"zone": "dmz"}});
    consul.put(
        "/v1/catalog/register",
        &json!({"Node": "gate", "Address": "192.0.2.2", "Service": gateway}),
    );
    create(&consul, "gateway", "*", "allow");
    assert_eq!(
        verify(&[]).assert_says("gateway => payments").assert_says("allowed by gateway => *").code,
        Some(1)
    );

    plan(&project, &intention("it", "shop", "payments", "action = \"allow\""));
    assert_eq!(verify(&["--plan", "plan.json"]).assert_says("existing breach").code, Some(1));
    verify(&["--plan", "plan.json", "--only-new"]).expect_success();

    plan(&project, &(intention("it", "dmz-proxy", "payments", "action = \"allow\"") + GRANTS));
    let run = verify(&["--plan", "plan.json", "--only-new", "--json"]);
    let expected = json!({"status": "broken", "guardrails": [
        {"breaches": [
            {"is_new": true, "source": "dmz-proxy", "resources": ["consul_service_intention.it"], "example": {"text": "GET /"}},
            {"is_new": true, "source": "web", "resources": ["consul_service.web"]},
            {"is_new": false, "source": "gateway"},
        ]},
        {"breaches": [{"is_new": true, "source": "token \"ci\"", "destination": "write key \"secrets/example\""}]},
    ]});
    assert_includes(&run.stdout.parse().unwrap(), &expected);
    let both = project.palisade(&[
        "review",
        "plan.json",
        "--guardrails",
        "rules.yaml",
        "--format",
        "markdown",
    ]);
    assert_eq!(
        [run.code, both.assert_says("### Access").assert_says("**new breach**").code],
        [Some(1); 2]
    );

    plan(&project, "");
    assert_eq!(verify(&["--plan", "plan.json", "--offline"]).code, Some(3));
    project.write("rules.yaml", &GUARDRAILS.replace("from: dmz", "from: dzm"));
    assert_eq!(verify(&[]).assert_says("rules.yaml:6: `dzm` is no group").code, Some(2));
}
