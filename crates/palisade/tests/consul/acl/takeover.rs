//! From hashicorp/consul to Palisade and back, with every ACL resource that both have.

use palisade_testkit::{Consul, example};

use super::kubernetes_settings;

#[test]
fn each_provider_takes_over_the_others_state() {
    let settings = kubernetes_settings();
    let own = format!(
        r#"resource "consul_acl_auth_method" "k8s" {{
             name   = "k8s"
             type   = "kubernetes"
             config = {settings}
           }}
           resource "consul_acl_auth_method" "json" {{
             name        = "json"
             type        = "kubernetes"
             config_json = jsonencode({settings})
           }}
           resource "consul_acl_role" "by_id" {{
             name     = "by-id"
             policies = [consul_acl_policy.web.id]
           }}
           resource "consul_acl_token" "local" {{
             local    = true
             policies = [consul_acl_policy.web.name]
             service_identities {{ service_name = "web" }}
           }}
        "#
    );
    let examples = ["policy", "token_policy_attachment", "token_role_attachment", "binding_rule"];
    let examples = examples.map(|kind| example(&format!("resources/consul_acl_{kind}"))).concat();
    let hcl = own + &examples.replace("\"k8s\"", "consul_acl_auth_method.k8s.name");

    let consul = Consul::start();
    let project = consul.project();
    project.use_upstream().config(&hcl).apply();
    project.use_palisade().assert_no_changes();
    project.destroy();
    project.apply();
    // Upstream does not mark the settings of an auth method as sensitive, which Terraform shows once.
    project.use_upstream().apply().assert_says("0 to add, 2 to change, 0 to destroy");
    project.assert_no_changes();
}
