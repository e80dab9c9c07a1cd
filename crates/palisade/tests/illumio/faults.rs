//! Failing requests, and faults of illumio/illumio-core that nobody had reported.

use palisade_pce_simulator::{Fault, User};
use palisade_testkit::server::{Certificates, Transport};
use palisade_testkit::{Action, Relay, Reply, Server};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource, without};

const NO_BACKOFF: &str = "provider \"illumio-core\" {\nbackoff_time = 0\n}\n";

#[test]
fn a_draft_marked_for_deletion_is_reported_and_not_recreated() {
    let lab = Lab::new();
    lab.project.config(&resource("ip_list")).apply();
    lab.project.palisade(&["provision"]).expect_success();
    lab.colleague("DELETE", &lab.href("ip_list.office"), Value::Null);
    lab.project.assert_no_changes().assert_says("marked for deletion");
    lab.project
        .config(&edit(&resource("ip_list"), "Head office", "HQ"))
        .apply_fails()
        .assert_says("marked for deletion");
    lab.colleague("POST", "sec_policy", json!({}));
    lab.project.plan().assert_changes(&[("illumio-core_ip_list.office", Action::Create)]);
}

#[test]
fn scope_exclusions_are_read_back() {
    let lab = Lab::new();
    let whole = edit(&resource("rule_set"), "scopes {", "scopes {\nexclusion = true");
    let mixed = edit(&resource("rule_set"), "label.prod.href", "label.prod.href\nexclusion = true");
    for (hcl, excluded) in [(whole, 2), (mixed, 1)] {
        lab.project.config(&hcl).apply();
        let scope = lab.get(&lab.href("rule_set.shop"))["scopes"][0].take();
        assert_eq!(
            scope.as_array().unwrap().iter().filter(|member| member["exclusion"] == true).count(),
            excluded
        );
        lab.project.assert_no_changes();
    }
}

#[test]
fn removed_external_data_is_cleared() {
    let (lab, hcl) = (Lab::new(), resource("label"));
    lab.project
        .config(&edit(
            &hcl,
            "key =",
            "external_data_set = \"cmdb\"\nexternal_data_reference = \"7\"\nkey =",
        ))
        .apply();
    lab.project.config(&hcl).apply();
    assert_eq!(
        lab.calls("PUT", "labels")[0].body,
        json!({"external_data_set": null, "external_data_reference": null})
    );
    lab.project.assert_no_changes();
}

#[test]
fn a_throttled_post_is_sent_again_whole() {
    let lab = Lab::new();
    (0..2).for_each(|_| lab.pce.fail_next("POST", "labels", Fault::Refuse(429)));
    lab.project.config(&(resource("label") + NO_BACKOFF)).apply();
    let bodies: Vec<_> = lab.calls("POST", "labels").into_iter().map(|call| call.body).collect();
    assert_eq!(bodies, vec![json!({"key": "role", "value": "web"}); 3]);
}

#[test]
fn a_create_whose_answer_is_lost_leaves_no_orphan_and_no_duplicate() {
    let lab = Lab::new().provisioning();
    for path in ["labels", "services", "sec_rules"] {
        lab.pce.fail_next("POST", path, Fault::LoseAnswer);
    }
    lab.project.config(&(resource("provisioning") + NO_BACKOFF)).apply();
    assert_eq!(
        [lab.count("labels?key=role"), lab.count("sec_policy/active/services?name=postgres")],
        [2, 1]
    );
    assert_eq!(lab.active("rule_set.shop").unwrap()["rules"].as_array().unwrap().len(), 1);
    lab.project.assert_no_changes();
}

#[test]
fn a_failed_create_never_adopts_an_identical_object_of_someone_elses() {
    let lab = Lab::new();
    let twin = json!({"name": "PostgreSQL", "description": "The database", "service_ports": [{"proto": 6, "port": 5432}]});
    let theirs = lab.colleague("POST", "sec_policy/draft/services", twin);
    // The PCE's clock is known to the second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    lab.pce.fail_next("POST", "services", Fault::Refuse(502));
    lab.project.config(&(resource("service") + NO_BACKOFF)).run(&["apply", "-auto-approve"]);
    assert!(!lab.project.state().to_string().contains(&theirs));
}

#[test]
fn a_name_in_use_points_to_import() {
    let lab = Lab::new();
    lab.colleague("POST", "labels", json!({"key": "role", "value": "web"}));
    lab.project
        .config(&resource("label"))
        .apply_fails()
        .assert_says("label_key_and_value_must_be_unique")
        .assert_says("import");
}

#[test]
fn a_refused_unpair_is_a_failed_destroy() {
    let lab = Lab::new();
    lab.pce.pair("web-1.example.com", &json!({}));
    lab.project.config(&resource("managed_workload")).apply();
    lab.pce.fail_next("PUT", "unpair", Fault::Refuse(403));
    lab.project.run(&["destroy", "-auto-approve"]).expect_failure().assert_says("403");
    assert!(lab.find(&lab.href("managed_workload.web")).is_some());
}

#[test]
fn refused_workload_settings_leave_no_state() {
    let lab = Lab::new();
    lab.pce.fail_next("PUT", "settings/workloads", Fault::Refuse(406));
    lab.project.config(&resource("workload_settings")).apply_fails();
    assert_eq!(lab.project.addresses(), [""; 0]);
}

#[test]
fn wrong_settings_fail_the_refresh_and_drop_nothing() {
    let mut lab = Lab::new();
    lab.project.config(&resource("label")).apply();
    let (url, (_, secret)) = (lab.server.url().to_owned(), User::Terraform.key());
    let nowhere = Server::start(|_| Reply::text(404, "not found"));
    for (name, wrong, right, words) in [
        ("ILLUMIO_API_KEY_SECRET", "revoked-secret", secret, "did not accept the API key"),
        ("ILLUMIO_PCE_HOST", nowhere.url(), &url, "is not the server's"),
    ] {
        lab.project.set_env(name, wrong);
        lab.project.apply_fails().assert_says(words).assert_never_says("revoked-secret");
        assert_eq!(lab.project.addresses(), ["illumio-core_label.web"]);
        lab.project.set_env(name, right);
    }
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    let (mut lab, certificates) = (Lab::new(), Certificates::generate());
    let server = lab.pce.serve(&Transport::Tls(certificates.clone()), 0).unwrap();
    lab.project.set_env("ILLUMIO_PCE_HOST", &format!("{}/", server.url()));
    let with = |argument: &str| {
        format!(
            "provider \"illumio-core\" {{\nbackoff_time = 0\n{argument}\n}}\n{}",
            resource("label")
        )
    };
    lab.project
        .write("ca.pem", &certificates.ca)
        .config(&with("insecure = \"no\""))
        .apply_fails()
        .assert_says("certificate");
    lab.project.config(&with("ca_file = \"ca.pem\"")).apply();
    lab.project.config(&with("insecure = \"yes\"")).assert_no_changes();
}

#[test]
fn an_edit_that_landed_but_could_not_be_read_back_is_still_provisioned() {
    for (mut lab, example) in [(Lab::new().provisioning(), "provisioning"), (Lab::new(), "service")]
    {
        let pce = lab.pce.clone();
        let server = Server::start(move |request| {
            if request.method == "PUT" {
                pce.fail_next("GET", "services", Fault::Refuse(403));
            }
            pce.handle(&request)
        });
        lab.project.set_env("ILLUMIO_PCE_HOST", server.url());
        let provision = || {
            (example == "service").then(|| lab.project.palisade(&["provision"]).expect_success())
        };
        lab.project.config(&resource(example)).apply();
        provision();
        lab.project.config(&edit(&resource(example), "5432", "5433")).apply_fails();
        lab.project.apply();
        provision();
        assert_eq!(lab.active("service.postgres").unwrap()["service_ports"][0]["port"], 5433);
    }
}

#[test]
fn a_proxy_gets_its_credentials_as_typed() {
    let lab = Lab::new();
    let pce = lab.pce.clone();
    let proxy = Server::start(move |request| match request.header("proxy-authorization") {
        // ops:p@ss:%41
        Some("Basic b3BzOnBAc3M6JTQx") => pce.handle(&request),
        _ => Reply::empty(407),
    });
    let project = lab
        .project
        .env("ILLUMIO_PROXY_URL", proxy.url())
        .env("ILLUMIO_PROXY_CREDENTIALS", "ops:p@ss:%41");
    project.config(&resource("label")).apply();
    assert_eq!((proxy.connections() > 0, lab.server.connections()), (true, 0));
}

#[test]
fn one_request_in_five_failing_changes_nothing_in_the_outcome() {
    let hcl = resource("provisioning")
        + &without(&resource("service_binding"), "service.postgres")
        + NO_BACKOFF;
    let hcl = edit(&hcl, "backoff_time = 0", "backoff_time = 0\nmax_retries = 9");
    let estate = [
        "labels",
        "workloads",
        "service_bindings",
        "sec_policy/active/services",
        "sec_policy/active/rule_sets",
    ];
    for seed in 0..3 {
        let mut lab = Lab::new().provisioning();
        let relay = Relay::start(lab.server.url());
        relay.inject(seed, 0.2, &palisade_testkit::Fault::PASSING);
        lab.project.set_env("ILLUMIO_PCE_HOST", relay.url());
        lab.project.config(&hcl).apply();
        assert_eq!(
            (estate.map(|it| lab.count(it)), lab.pending()),
            ([4, 1, 1, 2, 1], vec![]),
            "seed {seed}"
        );
        lab.project.destroy();
        assert_eq!(
            (estate.map(|it| lab.count(it)), lab.pending()),
            ([1, 0, 0, 1, 0], vec![]),
            "seed {seed}"
        );
        assert!(relay.injected().len() > 5);
    }
}

#[test]
fn a_binding_or_a_policy_version_whose_answer_is_lost_is_found() {
    let mut lab = Lab::new().provisioning();
    let relay = Relay::start(lab.server.url());
    lab.project.set_env("ILLUMIO_PCE_HOST", relay.url());
    lab.pce.fail_next("POST", "service_bindings", Fault::LoseAnswer);
    lab.project.config(&resource("service_binding")).apply();
    assert_eq!(lab.count("service_bindings"), 1);

    relay.script(|request, pce| {
        (request.method == "POST" && request.path.ends_with("sec_policy"))
            .then(|| pce.send(request).cut())
    });
    lab.project
        .config(
            &(resource("provisioning")
                + &without(&resource("service_binding"), "service.postgres")),
        )
        .apply();
    assert_eq!(
        lab.project.attributes("illumio-core_provisioning.policy")["version"],
        "/orgs/1/sec_policy/3"
    );
}

#[test]
fn someone_elses_report_is_not_overwritten() {
    let lab = Lab::new();
    lab.colleague(
        "PUT",
        "vulnerability_reports/weekly",
        json!({"name": "theirs", "report_type": "qualys"}),
    );
    lab.project
        .config(&resource("vulnerability_report"))
        .apply_fails()
        .assert_says("exists already");
    assert_eq!(lab.get("vulnerability_reports/weekly")["name"], "theirs");
}

#[test]
fn a_service_can_trade_its_ports_for_an_outbound_program() {
    let lab = Lab::new();
    let service = |block: &str| {
        format!("resource \"illumio-core_service\" \"it\" {{\nname = \"it\"\n{block}\n}}")
    };
    lab.project.config(&service("service_ports { proto = 6 }")).apply();
    lab.project.config(&service("windows_egress_services { process_name = \"a.exe\" }")).apply();
    lab.project.assert_no_changes();
    assert_eq!(
        lab.get(&lab.href("service.it"))["windows_egress_services"][0]["process_name"],
        "a.exe"
    );
}
