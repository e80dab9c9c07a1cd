//! The arguments that the examples leave out.

use palisade_testkit::{Cli, assert_includes};
use serde_json::json;

use crate::lab::Lab;

/// An apply fails unless the PCE then holds what is configured, so each one checks every argument.
#[test]
fn each_can_be_set_and_removed_again() {
    for cli in Cli::BOTH {
        let lab = Lab::new();
        let mut lab = Lab { project: lab.project.cli(cli).env("TF_VAR_full", "true"), ..lab };
        lab.project.config(include_str!("every_argument.tf")).apply();
        let stored = |lab: &Lab| {
            ["unmanaged_workload.host", "security_rule.rule"].map(|it| lab.get(&lab.href(it)))
        };
        assert_includes(
            &json!(stored(&lab)),
            &json!([{"service_principal_name": "text"}, {"network_type": "non_brn"}]),
        );
        let actors = &lab.project.attributes("data.illumio-core_rule_set.shop")["ip_tables_rules"]
            [0]["actors"];
        assert!(
            actors
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["workload"] == json!([lab.href("unmanaged_workload.host")]))
        );
        lab.project.assert_no_changes();

        lab.project.set_env("TF_VAR_full", "false");
        lab.project.apply();
        let cleared = json!([{"service_principal_name": null, "interfaces": []}, {"network_type": "brn", "ingress_services": []}]);
        assert_includes(&json!(stored(&lab)), &cleared);
        lab.project.assert_no_changes();
    }
}
