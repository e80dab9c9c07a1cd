//! Real servers in the arrangements that other tests rely on.

use palisade_testkit::{Consul, wait_until};
use serde_json::json;

#[test]
fn a_secondary_datacenter_replicates_the_primary() {
    let primary = Consul::start();
    let secondary = primary.secondary("dc2");
    let policy = secondary.put("/v1/acl/policy", &json!({"Name": "shared"}));
    let path = format!("/v1/acl/policy/{}", policy["ID"].as_str().unwrap());
    assert_eq!(primary.get(&path)["Name"], "shared");
    wait_until("the policy is replicated", || secondary.find(&path).is_some());
}

#[test]
fn only_a_persistent_server_survives_a_restart() {
    for (options, survives) in [(Consul::options(), false), (Consul::options().persistent(), true)]
    {
        let mut consul = options.start();
        consul.put("/v1/kv/a", &json!(1));
        consul.restart();
        assert_eq!(consul.find("/v1/kv/a").is_some(), survives);
    }
}
