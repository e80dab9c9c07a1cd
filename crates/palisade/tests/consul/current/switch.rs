//! Two peered clusters with gateways and ACLs, from upstream's state to one destroy.

use palisade_testkit::Consul;
use palisade_testkit::server::Certificates;

#[test]
fn two_peered_clusters_are_taken_over_exported_and_destroyed() {
    let [east, west] =
        ["east", "west"].map(|it| Consul::options().current().datacenter(it).start());
    let certificates = Certificates::for_names(&["shop.test"]);
    let project = east.project().env("TF_VAR_west", west.url());
    project.write("shop.pem", &certificates.server).write("shop.key", &certificates.server_key);
    project.use_upstream().config(include_str!("switch.tf")).apply();
    east.await_peering("west", "ACTIVE");
    west.await_peering("east", "ACTIVE");
    let peering = east.get("/v1/peering/west")["ID"].take();

    project.use_palisade().assert_no_changes();

    for (cluster, expected) in [
        (
            &east,
            [
                "consul_peering_token",
                "api-gateway",
                "tcp-route",
                "exported-services",
                "jwt-provider",
                "consul_acl_role",
            ]
            .as_slice(),
        ),
        (&west, ["consul_peering\"", "service-resolver"].as_slice()),
    ] {
        let reader = cluster.project();
        reader.palisade(&["export", "consul", "--out", "."]).expect_success();
        let variables = reader.dir().join("variables.tf");
        if std::fs::read_to_string(variables).is_ok_and(|it| it.contains("peering_token")) {
            let token = project.attributes("consul_peering_token.west")["peering_token"].take();
            reader.write("terraform.tfvars", &format!("east_peering_token = {token}"));
        }
        let plan = reader.plan();
        plan.assert_says("to import, 0 to add, 0 to change, 0 to destroy");
        for word in expected {
            plan.assert_says(word);
        }
    }
    assert_eq!(east.get("/v1/peering/west")["ID"], peering);

    project.destroy();
    for (cluster, list) in [
        (&east, "peerings"),
        (&west, "peerings"),
        (&east, "connect/intentions"),
        (&east, "acl/roles"),
        (&east, "config/api-gateway"),
        (&east, "config/tcp-route"),
        (&east, "config/inline-certificate"),
        (&east, "config/exported-services"),
        (&east, "config/jwt-provider"),
        (&east, "config/service-intentions"),
        (&west, "config/service-resolver"),
    ] {
        assert_eq!(cluster.get(&format!("/v1/{list}")), serde_json::json!([]), "{list}");
    }
}
