use std::process::Command;

use palisade_pce_simulator::{Pce, Profile};
use palisade_testkit::{Run, assert_includes, server::Transport, tools};
use serde_json::json;

use crate::get;

#[test]
fn illumios_python_client_provisions_a_rule_set() {
    let python = tools::python_environment("illumio", "1.1.3").unwrap().join("python");
    for profile in [Profile::V21_5, Profile::Saas] {
        let pce = Pce::new(profile).unwrap();
        let server = pce.serve(&Transport::Plain, 0).unwrap();
        let mut script = Command::new(&python);
        script.args(["-c", include_str!("ring_fence.py")]).envs(pce.variables(server.url()));
        let run = Run::from(script.env("NO_PROXY", "127.0.0.1").output().unwrap()).expect_success();

        let service = get(&pce, "sec_policy/active/services?name=HTTPS").body[0]["href"].take();
        let rule =
            json!({"providers": [{"actors": "ams"}], "ingress_services": [{"href": service}]});
        let expected = json!({"scopes": [[{"label": {"value": "shop"}}]], "rules": [rule]});
        assert_includes(&get(&pce, run.stdout.trim()).body, &expected);
        assert_eq!(get(&pce, "sec_policy/pending").body, json!({}));
    }
}
