//! The lifecycles of what Terraform cannot create, delete or read back whole.

use aes_gcm::aead::{Aead, KeyInit};
use palisade_pce_simulator::Profile::{Saas, V21_5, V25_2};
use palisade_testkit::{Action, Lifecycle, example};
use serde_json::{Value, json};

use crate::lab::{AES_KEY, Lab, edit, resource};

fn follow<'a>(lab: &'a Lab, address: &str) -> Lifecycle<'a> {
    Lifecycle::new(&lab.project, &format!("illumio-core_{address}"), |state| {
        lab.find(state["id"].as_str()?)
    })
}

fn put(lab: &Lab, body: Value) -> impl FnOnce(&Value) -> String {
    move |state| lab.colleague("PUT", state["id"].as_str().unwrap(), body)
}

#[test]
fn firewall_settings() {
    for lab in [V21_5, Saas].map(Lab::on) {
        let hcl = resource("firewall_settings");
        follow(&lab, "firewall_settings.this")
            .create(&hcl, &json!({"ike_authentication_type": "certificate", "blocked_connection_reject_scopes": [[]]}))
            .import_by_id()
            .update(&edit(&hcl, "certificate", "psk"), &json!({"ike_authentication_type": "psk"}))
            .outside_change(put(&lab, json!({"blocked_connection_reject_scopes": []})))
            .destroy_keeping_object();
    }
}

#[test]
fn organization_settings() {
    for lab in [V21_5, V25_2].map(Lab::on) {
        let hcl = resource("organization_settings");
        follow(&lab, "organization_settings.this")
            .create(&hcl, &json!({"audit_event_retention_seconds": 2_592_000, "format": "JSON"}))
            .import_by_id()
            .update(&edit(&hcl, "warning", "error"), &json!({"audit_event_min_severity": "error"}))
            .outside_change(put(&lab, json!({"audit_event_retention_seconds": 86_400})))
            .destroy_keeping_object();
    }
}

#[test]
fn workload_settings() {
    for (profile, kept) in
        [(V21_5, None), (Saas, Some(json!({"ven_type": "endpoint", "value": 86_400})))]
    {
        let (lab, hcl) = (Lab::on(profile), resource("workload_settings"));
        let goodbye = |value: u32| {
            let timeouts: Vec<_> =
                [json!({"value": value})].into_iter().chain(kept.clone()).collect();
            json!({"workload_goodbye_timeout_seconds": timeouts})
        };
        follow(&lab, "workload_settings.this")
            .create(&hcl, &goodbye(600))
            .import_by_id()
            .update(&edit(&hcl, "value = 600", "value = 700"), &goodbye(700))
            .outside_change(put(
                &lab,
                json!({"workload_goodbye_timeout_seconds": [{"scope": [], "value": 86_400}]}),
            ))
            .destroy_keeping_object();
    }
}

#[test]
fn managed_workload() {
    for lab in [V21_5, Saas].map(Lab::on) {
        lab.pce.pair("web-1.example.com", &json!({}));
        let hcl = resource("managed_workload");
        follow(&lab, "managed_workload.web")
            .update(&hcl, &json!({"name": "web-1", "enforcement_mode": "selective", "labels": [{"value": "web"}]}))
            .outside_change(put(&lab, json!({"enforcement_mode": "idle"})))
            .check(|_| _ = lab.project.run(&["plan", "-destroy"]).assert_says("unpairs the VEN on web-1.example.com"))
            .destroy();
        assert_eq!(lab.count("vens"), 0);
    }
}

#[test]
fn a_managed_workload_can_be_destroyed_without_unpairing() {
    let lab = Lab::new();
    lab.pce.pair("web-1.example.com", &json!({}));
    let hcl = edit(
        &resource("managed_workload"),
        "labels {\nhref = illumio-core_label.web.href\n}",
        "unpair_on_destroy = false",
    );
    lab.project.config(&hcl).apply();
    lab.project.destroy().assert_never_says("unpairs");
    assert_eq!(lab.count("vens"), 1);
}

#[test]
fn ven() {
    for lab in [V21_5, Saas].map(Lab::on) {
        lab.pce.pair("web-1.example.com", &json!({}));
        follow(&lab, "ven.web")
            .update(
                &resource("ven"),
                &json!({"status": "suspended", "description": "Under maintenance"}),
            )
            .outside_change(put(&lab, json!({"status": "active"})))
            .destroy_keeping_object();
    }
}

#[test]
fn vulnerabilities() {
    for lab in [V21_5, Saas].map(Lab::on) {
        let (hcl, target) = (resource("vulnerabilities"), "vulnerabilities/heartbleed");
        Lifecycle::new(&lab.project, "illumio-core_vulnerabilities.known", |_| lab.find(target))
            .create(&hcl, &json!({"score": 75, "cve_ids": ["CVE-2014-0160"]}))
            .import_by_id()
            .update(&edit(&hcl, "score = 75", "score = 0"), &json!({"score": 0}))
            .outside_change(|_| lab.colleague("PUT", target, json!({"name": "other", "score": 1})))
            .destroy_keeping_object();
    }
}

#[test]
fn vulnerability_report() {
    for lab in [V21_5, Saas].map(Lab::on) {
        let hcl = resource("vulnerability_report");
        follow(&lab, "vulnerability_report.weekly")
            .create(&hcl, &json!({"num_vulnerabilities": 1, "scanned_ips": ["10.2.0.5"]}))
            .update(&edit(&hcl, "Weekly scan", "Monday's scan"), &json!({"name": "Monday's scan"}))
            .outside_change(put(&lab, json!({"name": "other", "report_type": "other"})))
            .outside_delete(|state| {
                lab.colleague("DELETE", state["id"].as_str().unwrap(), Value::Null)
            })
            .destroy();
    }
}

#[test]
fn pairing_keys() {
    type Aes192Gcm = aes_gcm::AesGcm<aes_gcm::aes::Aes192, aes_gcm::aead::consts::U12>;
    let cipher = Aes192Gcm::new_from_slice(&hex::decode(AES_KEY).unwrap()).unwrap();
    for lab in [V21_5, Saas].map(Lab::on) {
        let (hcl, address) = (resource("pairing_keys"), "illumio-core_pairing_keys.web");
        let decrypted = || -> Vec<String> {
            let decrypt = |token: &Value| {
                let [nonce, sealed] = ["nonce", "activation_token"]
                    .map(|key| hex::decode(token[key].as_str().unwrap()).unwrap());
                String::from_utf8(
                    cipher.decrypt(nonce.as_slice().into(), sealed.as_slice()).unwrap(),
                )
                .unwrap()
            };
            lab.project.attributes(address)["activation_tokens"]
                .as_array()
                .unwrap()
                .iter()
                .map(decrypt)
                .collect()
        };
        lab.project.config(&hcl).apply();
        let profile = lab.href("pairing_profile.web");
        assert_eq!((decrypted().len(), decrypted()), (2, lab.pce.pairing_keys(&profile)));

        lab.project
            .config(&edit(&hcl, "count = 2", "count = 3"))
            .apply()
            .assert_changes(&[(address, Action::Update)]);
        assert_eq!((decrypted().len(), decrypted()), (3, lab.pce.pairing_keys(&profile)));
        lab.project.config(&edit(&hcl, "count = 2", "count = 1")).apply();
        assert_eq!(decrypted(), lab.pce.pairing_keys(&profile)[..1]);

        lab.project.config(&crate::lab::without(&hcl, "pairing_keys.web")).apply();
        assert_eq!(lab.pce.pairing_keys(&profile), [""; 0]);
    }
}

#[test]
fn an_ephemeral_pairing_key_works_and_stays_out_of_the_state() {
    let lab = Lab::new();
    let apply =
        lab.project.config(&example("ephemeral-resources/illumio-core_pairing_key")).apply();
    let code = lab.project.read("activation_code").trim().to_owned();
    assert_eq!(lab.pce.pairing_keys(&lab.href("pairing_profile.web")), [code.as_str()]);
    assert!(!lab.project.state().to_string().contains(&code));
    apply.assert_never_says(&code);
}

#[test]
fn a_clusters_token_outlives_refresh_and_update() {
    let (lab, hcl) = (Lab::new(), resource("container_cluster"));
    let token = || {
        lab.project.attributes("illumio-core_container_cluster.main")["container_cluster_token"]
            .clone()
    };
    lab.project.config(&hcl).apply();
    let first = token();
    lab.project.config(&edit(&hcl, "Production", "Staging")).apply();
    assert!(first.as_str().unwrap().starts_with("1_"));
    assert_eq!(token(), first);
}

#[test]
fn a_profiles_labels_change_form_and_are_cleared_when_removed() {
    let (lab, hcl) = (Lab::new(), resource("container_cluster_workload_profile"));
    let block =
        "labels {\nkey = \"app\"\n\nassignment {\nhref = illumio-core_label.shop.href\n}\n}";
    follow(&lab, "container_cluster_workload_profile.shop")
        .create(
            &edit(&hcl, block, "assign_labels {\nhref = illumio-core_label.shop.href\n}"),
            &json!({"labels": [{"key": "app"}]}),
        )
        .update(&edit(&hcl, block, ""), &json!({"labels": [], "assign_labels": []}));
}
