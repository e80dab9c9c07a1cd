//! `can`, `who-can`, and the rights in a plan and in a review.

use serde_json::json;

use super::*;

fn estate() -> String {
    format!(
        "policies:
- {{name: app, rules: [{{key_prefix: app/, policy: write}}]}}
- {{name: fence, rules: [{{key_prefix: app/private/, policy: deny}}]}}
- {{name: far, valid_datacenters: [dc2], rules: [{{key_prefix: far/, policy: write}}]}}
roles: [{{name: deploy, policies: [app]}}]
tokens:
- {{description: ci, accessor_id: {OTHER}, secret_id: {WEB}, roles: [deploy], policies: [fence, far]}}
{}- {{name: deployers, auth_method: k8s, selector: serviceaccount.name==ci, bind_type: role, bind_name: deploy}}
",
        auth_method()
    )
}

fn ask(project: &Project, words: &str) -> Run {
    project.palisade(&["acl"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_server_and_files_give_the_same_answers_to_a_reader() {
    let consul = Consul::start();
    converge(&consul.project(), &estate());
    let reader = consul.token_with("acl = \"read\" agent_prefix \"\" { policy = \"read\" }");
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &reader);
    project.write("acl.yaml", &estate());
    for source in ["", " --files acl.yaml --datacenter dc1"] {
        for (question, code, words) in [
            ("token:ci write key app/a", 0, r#"through role "deploy" > policy "app""#),
            ("token:ci read key app/private/a", 1, r#"outranks key_prefix "app/""#),
            ("token:ci write key far/a", 1, r#"needs the rule `key "far/a" { policy = "write" }`"#),
            ("role:deploy read key app/private/a", 0, "allowed"),
            ("policy:global-management write acl", 0, "That is everything"),
            ("anonymous read service web", 1, "the default policy is deny"),
            ("token:cj read key a", 2, "Did you mean `ci`?"),
            ("token:ci list service web", 2, "use one of read, write"),
            (&format!("token:{WEB} read key a"), 2, "not the secret"),
        ] {
            let run = ask(&project, &format!("can {question}{source}"));
            run.assert_says(words).assert_never_says(WEB);
            assert_eq!(run.code, Some(code), "{question}{source}");
        }
        let who = |question: &str, list: &str, field: &str| -> Vec<Value> {
            let run = ask(&project, &format!("who-can {question} --json{source}")).expect_success();
            let answer: Value = serde_json::from_str(&run.stdout).unwrap();
            answer[list].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
        };
        assert!(who("write key app/a", "tokens", "accessor_id").contains(&json!(OTHER)));
        assert!(!who("write key app/private/a", "tokens", "accessor_id").contains(&json!(OTHER)));
        assert_eq!(who("write key app/a", "binding_rules", "bind_name"), ["deploy"]);
        assert_eq!(who("write service payments", "binding_rules", "bind_type"), ["service"]);
    }
    assert_eq!(ask(&project, "can token:ci write key far/a --files acl.yaml").code, Some(2));

    let project = project.env("CONSUL_HTTP_TOKEN", WEB);
    ask(&project, "can self write key app/a").expect_success().assert_says("Consul says so");
    assert_eq!(ask(&project, "can self write key other").code, Some(1));
    let run = ask(&project, "who-can write key a");
    assert_eq!(run.assert_says(r#"needs the rule `acl = "read"`"#).code, Some(2));
}

#[test]
fn a_plan_and_a_review_name_who_gains() {
    let consul = Consul::start();
    let project = consul.project();
    converge(&project, &estate());
    let gain = r#"read/list/write key_prefix "app/private/""#;
    acl(
        project.write("acl.yaml", "policies: [{name: fence, state: absent}]"),
        "plan --fail-on open",
    )
    .expect_failure()
    .assert_says(&format!(
        r#"token "ci" ({OTHER}) gains {gain}, e.g. write key "app/private/example""#
    ));
    acl(project.write("acl.yaml", "roles: [{name: deploy}]"), "plan --fail-on open")
        .expect_success()
        .assert_says(r#"a login through "k8s" of dc1 where serviceaccount.name==ci loses read/list/write key_prefix "app/""#);

    let review = |config: &str| {
        project.config(config).run(&["plan", "-out=tfplan"]).expect_success();
        project.write("plan.json", &project.run(&["show", "-json", "tfplan"]).stdout);
        project.palisade(&["review", "plan.json", "--fail-on", "open", "--trust-environment"])
    };
    let policy = r#"resource "consul_acl_policy" "it" {
      name  = "letting-in"
      rules = "service \"db\" { policy = \"read\" intentions = \"write\" }"
    }"#;
    review(policy).expect_success().assert_says("changes no access");
    let role = "\nresource \"consul_acl_role\" \"it\" {\n name = \"dba\"\n policies = [consul_acl_policy.it.id]\n}";
    review(&format!("{policy}{role}"))
        .expect_failure()
        .assert_says(r#"opens role "dba" => read/write intention "db""#)
        .assert_says("the right to let anyone in")
        .assert_never_says("unknown");
}
