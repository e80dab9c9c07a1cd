use palisade_testkit::consul::Release;
use palisade_testkit::{assert_includes, example};

use super::*;

#[test]
fn verdicts_agree_with_the_servers_on_random_estates() {
    for (seed, default) in [(1, "deny"), (2, "allow")] {
        let (consul, mut random) = (start_with_default(default), Rng::with_seed(seed));
        let project = consul.project();
        for count in [2, 4, 6, 8, 12] {
            let intentions = random_intentions(&mut random, count);
            let ids: Vec<_> = intentions
                .iter()
                .map(|((from, to), action)| create(&consul, from, to, action))
                .collect();
            for ((source, destination), allowed) in verdicts(&consul) {
                let run = project.palisade(&["reach", "consul", source, destination]);
                if run.code == Some(3) && may_be_disputed(&intentions, source, destination) {
                    continue;
                }
                assert_eq!(
                    run.code,
                    Some(i32::from(!allowed)),
                    "{source} to {destination} in {intentions:?}: {run:?}"
                );
            }
            ids.iter().for_each(|id| drop(consul.delete(&format!("/v1/connect/intentions/{id}"))));
        }
    }
}

#[test]
fn the_answer_names_what_decides_and_what_is_shadowed() {
    let consul = shop();
    let project = consul.project();
    let reach = |arguments: &str| {
        project.palisade(&format!("reach consul {arguments}").split(' ').collect::<Vec<_>>())
    };
    for (arguments, code, words) in [
        ("api db", 0, "decided by api => db (allow), precedence 9: orders shadows * => db (deny)"),
        ("web db", 1, "decided by * => db (deny), precedence 8"),
        ("metrics db", 3, "Envoy also follows metrics => * (allow), precedence 6"),
        ("* db", 0, "allowed api => db: allowed by api => db"),
        ("web *", 3, "depends web => api: L7 by web => api"),
        ("office-* db", 1, "office-* (any other) => db: denied by * => db"),
        ("web dbb", 1, "did you mean \"db\"?"),
        ("db web", 1, "the default policy is deny"),
        ("web api", 3, "Depends on the request"),
        ("web api --path /v1/admin/users", 1, "1. deny under /v1/admin <- matches"),
        ("web api --method GET --path /v1/cart", 0, "2. allow GET under /v1 <- matches"),
        (
            "web api --method PUT --path /v1/cart",
            1,
            "any other request gets the default policy, deny",
        ),
        (
            "web api --method PUT --path /v1/cart --header X-Key:hush-hush",
            0,
            "3. allow for some values of x-key <-",
        ),
        ("a/b/c/d db", 2, "is not a service"),
    ] {
        let run = reach(arguments);
        assert_eq!(run.code, Some(code), "{arguments}: {run:?}");
        run.assert_says(words).assert_never_says("\u{1b}").assert_never_says("hush");
    }
    let expected = json!({"outcome": "allowed", "intention": {"source": "api"}, "shadowed": [{"source": "*"}]});
    assert_includes(&json_of(&reach("api db --json")), &expected);
}

#[test]
fn a_token_gets_the_right_answer_or_an_error() {
    let consul = start_with_default("deny");
    create(&consul, "web", "db", "allow");
    let project = consul
        .project()
        .env("CONSUL_HTTP_TOKEN", &consul.token_with(r#"service "api" { policy = "read" }"#));
    assert_eq!(project.palisade(&["reach", "consul", "web", "api"]).code, Some(1));
    let blind = project.palisade(&["reach", "consul", "web", "db"]);
    assert_eq!(blind.assert_says("cannot read the intentions of db").code, Some(2));
}

#[test]
fn the_default_policy_is_taken_only_from_where_it_is_certain() {
    let code = |consul: &Consul, token: &str| {
        let project = consul.project().env("CONSUL_HTTP_TOKEN", token);
        project.palisade(&["reach", "consul", "web", "db"]).code
    };
    let without_acls = Consul::options()
        .without_acls()
        .config(&json!({"acl": {"enabled": false, "default_policy": "deny"}}))
        .start();
    assert_eq!(code(&without_acls, ""), Some(0));
    let consul =
        Consul::options().simulated(Release::Newest).default_intention_policy("allow").start();
    let narrow = r#"service_prefix "" { policy = "read" }"#;
    assert_eq!(code(&consul, &consul.token_with(narrow)), Some(3));
    assert_eq!(
        code(
            &consul,
            &consul.token_with(&format!(r#"{narrow} agent_prefix "" {{ policy = "read" }}"#))
        ),
        Some(0)
    );
}

#[test]
fn a_check_block_sees_a_path_open() {
    let consul = Consul::start();
    let project = consul.project();
    project
        .config(&example("data-sources/consul_intention_check"))
        .apply()
        .assert_never_says("assertion failed");
    let expected = json!({"allowed": true, "denied": false, "decided_by": "api => db (allow)"});
    assert_includes(&project.attributes("data.consul_intention_check.api_to_db"), &expected);

    let expected = json!({"allowed": true, "decided_by": "api => db: allowed by api => db"});
    assert_includes(&project.attributes("data.consul_intention_check.callers_of_db"), &expected);

    create(&consul, "web", "*", "allow");
    project.plan().assert_says("web can reach db by web => * (allow)");
}
