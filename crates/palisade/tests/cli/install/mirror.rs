use palisade_testkit::server::{Certificates, Transport};
use palisade_testkit::tools::Tool;
use palisade_testkit::{Consul, Reply, Server};

use super::Program::Palisade;
use super::*;

/// Only on Linux does Go take its roots from `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
#[test]
fn both_clis_install_from_it_over_https_and_lock_every_platform() {
    let (certificates, folder) = (Certificates::generate(), tempfile::tempdir().unwrap());
    let root = folder.path().to_owned();
    let server = Server::start_on(&Transport::Tls(certificates.clone()), move |request| {
        let Ok(content) = fs::read(root.join(&request.decoded_path()[1..])) else {
            return Reply::empty(404);
        };
        let kind =
            if request.path.ends_with(".json") { "application/json" } else { "application/zip" };
        Reply::bytes(200, content).with_header("Content-Type", kind)
    });
    let builder = Project::bare();
    builder.write("other-build", "a build for another platform").write("ca.pem", &certificates.ca);
    let own = format!("{}={}", tools::platform(), tools::palisade().display());
    let out = folder.path().to_str().unwrap();
    let flags = ["mirror", "--out", out, "--url", server.url(), "--provider", "consul"];
    let written = builder.palisade(&[&flags[..], &[&own, "windows_amd64=other-build"]].concat());
    let settings = written.expect_success().stdout;

    for cli in Cli::BOTH {
        let mut machine = Machine::new(cli);
        machine.shell.set_env("SSL_CERT_FILE", builder.dir().join("ca.pem").to_str().unwrap());
        machine.add_project("ranged", "~> 2.23.0");
        machine.init("ranged", &[]);
        machine.configure(&settings);
        assert_eq!(machine.init("ranged", &["-upgrade"]), Palisade);
        machine.run("ranged", &["version"]).assert_says("+palisade.");

        let (source, platform) =
            (format!("-net-mirror={}/", server.url()), format!("-platform={}", tools::platform()));
        let lock = ["providers", "lock", &source, &platform, "-platform=windows_amd64"];
        machine.run("ranged", &lock).expect_success();
        assert_eq!(machine.shell.read(&format!("ranged/{LOCK}")).matches("h1:").count(), 2);
        fs::remove_dir_all(machine.path("ranged/.terraform")).unwrap();
        assert_eq!(machine.init("ranged", &["-lockfile=readonly"]), Palisade);
        assert_eq!(machine.status("ranged").1["implementation"], "palisade");
    }
}

#[test]
fn a_state_moves_to_palisades_own_address_and_back_to_upstream() {
    let consul = Consul::start();
    let mut machine = Machine::new(Cli::Terraform);
    for (name, value) in consul.environment() {
        machine.shell.set_env(name, &value);
    }
    let settings = machine.palisade(&["mirror", "--out", "mirror", "--provider", "consul"]).stdout;
    machine.configure(&settings);
    machine.add_project("mine", "2.23.0");
    machine.shell.write("mine/role.tf", "resource \"consul_acl_role\" \"a\" { name = \"a\" }");
    assert_eq!(machine.init("mine", &[]), Palisade);
    machine.run("mine", &["apply", "-auto-approve"]).expect_success();

    let (upstream, own) = ("hashicorp/consul", "palisade.internal/palisade/consul");
    let move_state = |from, to| {
        machine
            .run("mine", &["state", "replace-provider", "-auto-approve", from, to])
            .expect_success();
        machine.run("mine", &["init"]).expect_success();
        machine.run("mine", &["plan", "-detailed-exitcode"]).expect_success();
    };
    machine.shell.write("mine/main.tf", &requiring(">= 0.1").replace(upstream, own));
    move_state(upstream, own);
    assert_eq!(machine.status("mine").1["provider"], own);

    machine.configure("");
    let package =
        format!("mine/terraform.d/plugins/{}/2.22.0/{}", machine.address(), tools::platform());
    fs::create_dir_all(machine.path(&package)).unwrap();
    let program = machine.path(&package).join(format!("terraform-provider-consul{EXE_SUFFIX}"));
    fs::copy(Tool::Upstream.path(), program).unwrap();
    machine.add_project("mine", "2.22.0");
    move_state(own, upstream);
    assert_eq!(machine.status("mine").1["implementation"], "upstream");
}
