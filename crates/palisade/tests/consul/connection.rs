//! The provider block, and how the plugin process behaves.

use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::server::{Certificates, Transport};
#[cfg(unix)]
use palisade_testkit::wait_until;
use palisade_testkit::{Action, Cli, Consul, Fault, Project, Relay, Reply};
use serde_json::json;

const ENTRY: &str = r#"
resource "consul_config_entry" "web" {
  kind = "service-defaults"
  name = "web"
}"#;
const PATH: &str = "/v1/config/service-defaults/web";

fn with_provider<'a>(project: &'a Project, settings: &str) -> &'a Project {
    project.config(&format!("provider \"consul\" {{\n{settings}\n}}\n{ENTRY}"))
}

#[test]
fn tls_with_a_client_certificate() {
    let (consul, certificates) = (Consul::start(), Certificates::for_names(&["server.dc1.consul"]));
    let relay = Relay::start_on(&Transport::MutualTls(certificates.clone()), consul.url());
    let mut project = consul.project().env("CONSUL_HTTP_ADDR", relay.url());
    let saved_on_windows = format!("\u{feff}{}", certificates.ca.replace('\n', "\r\n"));
    project.write("ca.pem", &saved_on_windows).write("cas/ca.pem", &certificates.ca);
    project.write("cert.pem", &certificates.client).write("key.pem", &certificates.client_key);
    let identity = "cert_file = \"cert.pem\"\nkey_pem = file(\"key.pem\")";

    with_provider(&project, &format!("{identity}\ninsecure_https = true")).apply();
    with_provider(&project, &format!("{identity}\nca_file = \"ca.pem\""))
        .plan_fails()
        .assert_says("TLS failed");
    project.set_env("CONSUL_TLS_SERVER_NAME", "server.dc1.consul");
    project.assert_no_changes();
    with_provider(&project, &format!("{identity}\nca_path = \"cas\"")).assert_no_changes();
    with_provider(&project, "ca_file = \"ca.pem\"\nretry_timeout = \"1s\"").plan_fails();
    with_provider(&project, "ca_pem = \"nonsense\"").plan_fails().assert_says("is not PEM text");
}

#[cfg(unix)]
#[test]
fn a_socket_headers_and_a_token_file() {
    let consul = Consul::start();
    let relay = Relay::start_on(&Transport::UnixSocket, consul.url());
    let project =
        consul.project().without_env("CONSUL_HTTP_TOKEN").env("CONSUL_HTTP_TOKEN_FILE", "token");
    project.write("token", &format!("{MANAGEMENT_TOKEN}\r\n"));
    let header = |value| format!("header {{\nname = \"X-Team\"\nvalue = \"{value}\"\n}}\n");
    let settings =
        format!("address = \"{}\"\nhttp_auth = \"a:b\"\n{}{}", relay.url(), header(1), header(2));
    with_provider(&project, &settings).apply();
    assert!(consul.find(PATH).is_some());
    for request in relay.requests() {
        assert_eq!(request.headers.iter().filter(|(name, _)| name == "x-team").count(), 2);
        assert_eq!(request.header("authorization"), Some("Basic YTpi"));
    }
}

#[test]
fn unknown_settings_send_no_request() {
    let consul = Consul::start();
    let (project, fallback) = consul.relayed_project();
    let hcl = |generation: u8| {
        let cluster = format!("input = \"{}\"\ntriggers_replace = {generation}", consul.url());
        format!(
            "address = terraform_data.cluster.output\n}}\nresource \"terraform_data\" \"cluster\" {{\n{cluster}"
        )
    };
    with_provider(&project, &hcl(1)).apply();
    with_provider(&project, &hcl(2))
        .apply()
        .assert_changes(&[("terraform_data.cluster", Action::Replace)]);
    assert_eq!((fallback.requests().len(), consul.find(PATH).is_some()), (0, true));
}

#[test]
fn passing_faults_are_retried_and_a_silent_server_is_an_error() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    // The fault that is added last comes first.
    for fault in Fault::PASSING.into_iter().rev() {
        relay.fail_next(1, "PUT", "/v1/config", fault);
    }
    with_provider(&project, "").apply();
    // The fifth write lands unanswered, and is found rather than repeated.
    assert_eq!(relay.requests().iter().filter(|it| it.method == "PUT").count(), 5);
    assert!(consul.find(PATH).is_some());
    relay.script(|_, _| Some(Reply::hang()));
    with_provider(&project, "request_timeout = \"500ms\"\nretry_timeout = \"1s\"");
    project.plan_fails().assert_says("no answer within 500ms");
}

#[test]
fn a_token_that_the_server_repeats_is_hidden() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, _| {
        Some(Reply::text(400, format!("bad {:?}", request.header("x-consul-token"))))
    });
    let project = project.env("TF_LOG", "trace");
    with_provider(&project, "")
        .apply_fails()
        .assert_says("<secret>")
        .assert_never_says(MANAGEMENT_TOKEN);
}

#[test]
fn a_long_temporary_folder_falls_back_to_tcp() {
    let consul = Consul::start();
    for cli in Cli::BOTH {
        let mut project = consul.project().cli(cli);
        let folder = project.home().join("t".repeat(120));
        std::fs::create_dir(&folder).unwrap();
        project.set_env("TMPDIR", folder.to_str().unwrap());
        with_provider(&project, "").apply();
        assert_eq!(consul.get(PATH)["Name"], json!("web"));
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_what_was_created_and_ends_a_wait() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    // Without the interrupt, this request would outlast the test.
    relay.script(|request, backend| {
        let reply = backend.send(request);
        Some(if request.is("GET", PATH) && reply.status == 200 { Reply::hang() } else { reply })
    });
    let apply =
        with_provider(&project, "request_timeout = \"1h\"").spawn(&["apply", "-auto-approve"]);
    wait_until("the read after the write", || {
        let mut since_write = relay.requests().into_iter().skip_while(|it| it.method != "PUT");
        since_write.any(|it| it.is("GET", PATH))
    });
    apply.interrupt();
    apply.wait().expect_failure();
    assert_eq!(project.addresses(), ["consul_config_entry.web"]);
}

#[test]
fn a_404_from_something_else_drops_nothing() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    project.config(&format!("{ENTRY}\nresource \"consul_acl_token\" \"ci\" {{}}")).apply();
    relay.script(|_, _| Some(Reply::text(404, "no route")));
    let refresh = project.run(&["apply", "-refresh-only", "-auto-approve"]);
    refresh.expect_failure().assert_says("is not the server's");
    project.run(&["destroy", "-refresh=false", "-auto-approve"]).expect_failure();
    assert_eq!(project.addresses().len(), 2);
}
