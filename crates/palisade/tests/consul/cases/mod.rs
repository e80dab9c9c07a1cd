//! Small inputs on which hashicorp/consul 2.23.0 goes wrong. Each folder has a configuration, and a
//! script whose first line states the right behaviour. They need bash, curl and Python.

use std::fs;
use std::path::Path;

use palisade_testkit::tools::Tool;
use palisade_testkit::{Consul, Run, repository};

fn check(name: &str) {
    let cases = repository().join("crates/palisade/tests/consul/cases");
    let read = |file: &str| fs::read_to_string(cases.join(file)).unwrap();
    let script = read(&format!("{name}/check.sh"));
    let consul = match () {
        () if script.contains("needs: consul >= 1.7") => Consul::start(),
        () => Consul::modern(),
    };
    let project = consul.project();
    project
        .config(&read(&format!("{name}/main.tf")))
        .write("lib.sh", &read("lib.sh"))
        .write("check.sh", &script);
    let mut bash = project.program(Path::new("bash"));
    Run::from(bash.arg("check.sh").env("TF", Tool::Terraform.path()).output().unwrap())
        .expect_success();
}

macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident),+ $(,)?) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            check(&stringify!($name).replace('_', "-"));
        }
    )+};
}

cases! {
    crash_empty_tag,
    crash_upstream_limits,
    #[ignore = "needs a real Consul 1.8 or later"]
    diff_auth_method_json,
    diff_check_duration,
    diff_intentions_json,
    diff_intentions_typed,
    diff_service_defaults_json,
    diff_service_defaults_typed,
    diff_services_names_order,
    diff_token_expiry_spelling,
    drift_empty_key_deleted,
    drift_intentions_json,
    drift_service_defaults_json,
    #[ignore = "needs a real Consul 1.8 or later"]
    import_auth_method,
    import_intentions_json,
    import_service,
    lost_parallel_role_attachments,
    lost_policy_on_bad_token,
    provider_address_unknown,
    provider_insecure_https_address,
    refused_resolver_no_timeouts,
    refused_splitter_plain,
    retry_no_leader,
    retry_replication_lag_policy,
    secret_ephemeral_token,
    secret_key_value_in_log,
    traffic_prefix_rewrites,
    write_check_removed,
    write_intention_headers,
    write_intention_path_prefix,
    write_json_misspelt_key,
    write_node_address_change,
    write_subkey_moved,
}
