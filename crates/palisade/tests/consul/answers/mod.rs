//! Answers that are not Consul's, answers that never come, and signals.

mod foreign;
mod unfinished;

use palisade_testkit::Consul;

/// One of each type that any Consul can create, outside the mesh. `TEXT` is in all of them.
const ESTATE: &str = include_str!("estate.tf");
const RESOURCES: usize = 10;

/// The id and the index of creation of each object of [`ESTATE`] that Consul holds.
fn held(consul: &Consul) -> Vec<String> {
    let lists = [
        "acl/policies",
        "acl/roles",
        "acl/tokens",
        "acl/binding-rules",
        "query",
        "catalog/nodes",
        "catalog/service/courier",
        "kv/courier?recurse",
    ];
    let mut found = Vec::new();
    for list in lists {
        let objects = consul.find(&format!("/v1/{list}")).unwrap_or_default();
        let ours = objects
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it.to_string().contains("courier"));
        found.extend(ours.map(|it| format!("{list} {} {}", it["ID"], it["CreateIndex"])));
    }
    let at_agent = consul.find("/v1/agent/service/porter");
    found.extend(at_agent.map(|_| "agent service".to_owned()));
    found.sort();
    found
}

fn start() -> Consul {
    let consul = Consul::start();
    crate::acl::add_auth_method(&consul);
    consul
        .put("/v1/catalog/register", &serde_json::json!({"Node": "depot", "Address": "192.0.2.1"}));
    consul
}
