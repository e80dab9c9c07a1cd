//! Handshakes with a real OpenSSL server, over certificates that OpenSSL made.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Client, Interrupt, Method, Proof, Settings, Tls};

const NAMED: &str = "-addext subjectAltName=IP:127.0.0.1";
const LEAF: &str = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
const AUTHORITY: &str = "-addext basicConstraints=critical,CA:TRUE";

struct Lab(TempDir);

impl Lab {
    fn new() -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        // Keeps the system's default extensions out.
        fs::write(lab.0.path().join("empty.cnf"), "").unwrap();
        lab
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("openssl");
        command.current_dir(&self.0).env("OPENSSL_CONF", "empty.cnf").args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) {
        let output = self.command(line).output().expect("these tests need `openssl`");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Writes `NAME.pem` and `NAME.key`. With no extension among `options`, it is of version 1.
    fn certify(&self, name: &str, curve: &str, issuer: Option<&str>, options: &str) {
        self.run(&format!("ecparam -genkey -name {curve} -out {name}.key"));
        let (extensions, signing) = options.split_once('|').unwrap_or((options, ""));
        self.run(&format!("req -new -key {name}.key -subj /CN={name} -out csr {extensions}"));
        let signer = match issuer {
            Some(issuer) => format!("-CA {issuer}.pem -CAkey {issuer}.key"),
            None => format!("-key {name}.key"),
        };
        self.run(&format!(
            "x509 -req -in csr -copy_extensions copy {signer} -out {name}.pem {signing}"
        ));
    }

    fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.0.path().join(file)).unwrap()
    }

    fn trusting(&self, name: &str) -> Tls {
        Tls { ca: Some(self.read(&format!("{name}.pem"))), ..Tls::default() }
    }

    /// Whether a request reaches a server that shows `server.pem`.
    fn connects(&self, tls: &Tls, options: &str) -> bool {
        self.refusal(tls, options).inspect(|error| eprintln!("{error}")).is_none()
    }

    fn refusal(&self, tls: &Tls, options: &str) -> Option<String> {
        let line = "s_server -accept 127.0.0.1:0 -www -cert server.pem -key server.key";
        let mut command = self.command(&format!("{line} {options}"));
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let address = lines.find_map(|line| Some(line.ok()?.strip_prefix("ACCEPT ")?.to_owned()));
        let settings = Settings {
            tls: tls.clone(),
            retry_for: Default::default(),
            ..Settings::new(format!("https://{}", address.expect("the server listens")))
        };
        let client = Client::new(settings, Interrupt::new()).unwrap();
        let outcome = client.request(Method::GET, "/").proven_by(Proof::AnySuccess).send();
        server.kill().unwrap();
        server.wait().unwrap();
        outcome.err().map(|error| error.to_string())
    }
}

#[test]
fn every_curve_and_hash_is_verified_under_both_versions_of_tls() {
    let lab = Lab::new();
    for curve in ["P-256", "P-384", "P-521"] {
        lab.certify("ca", curve, None, AUTHORITY);
        for (hash, version) in [("sha256", "tls1_2"), ("sha384", "tls1_3"), ("sha512", "tls1_2")] {
            lab.certify("server", curve, Some("ca"), &format!("{LEAF} | -{hash}"));
            assert!(lab.connects(&lab.trusting("ca"), &format!("-{version}")), "{curve} {hash}");
        }
    }
    assert!(lab.connects(&lab.trusting("ca"), "-groups P-521"));
    lab.certify("ca", "P-521", None, AUTHORITY);
    assert!(!lab.connects(&lab.trusting("ca"), ""), "an authority of that name, with another key");
}

#[test]
fn a_servers_own_certificate_serves_as_the_authority_for_its_name_and_time() {
    let lab = Lab::new();
    for (options, is_trusted) in [
        (format!("{AUTHORITY} {NAMED}"), true),
        (LEAF.to_owned(), true),
        (format!("{AUTHORITY} -addext subjectAltName=DNS:other.test"), false),
        (format!("{AUTHORITY} {NAMED} | -days -1"), false),
        (format!("{AUTHORITY} {NAMED} -addext extendedKeyUsage=clientAuth"), false),
    ] {
        lab.certify("server", "P-256", None, &options);
        assert_eq!(lab.connects(&lab.trusting("server"), ""), is_trusted, "{options}");
    }
    lab.certify("server", "P-256", None, &format!("{AUTHORITY} {NAMED}"));
    let former = lab.trusting("server");
    lab.certify("server", "P-256", None, &format!("{AUTHORITY} {NAMED}"));
    assert!(!lab.connects(&former, ""));
}

#[test]
fn a_server_that_is_marked_as_an_authority_needs_a_sound_chain() {
    let lab = Lab::new();
    let marked = format!("{AUTHORITY} {NAMED}");
    let limited = "-addext nameConstraints=permitted;IP:192.0.2.0/255.255.255.0";
    for (root, middle, is_trusted) in [
        (AUTHORITY, AUTHORITY.to_owned(), true),
        (AUTHORITY, LEAF.to_owned(), false),
        (AUTHORITY, String::new(), false),
        (AUTHORITY, format!("{AUTHORITY} -addext 1.2.3.4=critical,ASN1:NULL"), false),
        (AUTHORITY, format!("{AUTHORITY} | -days -1"), false),
        (AUTHORITY, format!("{AUTHORITY} {limited}"), false),
        (&format!("{AUTHORITY},pathlen:0"), AUTHORITY.to_owned(), false),
    ] {
        lab.certify("ca", "P-256", None, root);
        lab.certify("middle", "P-256", Some("ca"), &middle);
        lab.certify("server", "P-256", Some("middle"), &marked);
        let connects = lab.connects(&lab.trusting("ca"), "-cert_chain middle.pem");
        assert_eq!(connects, is_trusted, "{root} / {middle}");
    }
    lab.certify("server", "P-256", Some("ca"), &marked);
    assert!(lab.connects(&lab.trusting("ca"), ""));

    lab.certify("ca", "P-256", None, AUTHORITY);
    lab.certify("stranger", "P-256", None, AUTHORITY);
    lab.certify("middle", "P-256", Some("ca"), AUTHORITY);
    lab.certify("server", "P-256", Some("middle"), &marked);
    let chain = [lab.read("stranger.pem"), lab.read("middle.pem")].concat();
    fs::write(lab.0.path().join("chain.pem"), chain).unwrap();
    assert!(lab.connects(&lab.trusting("ca"), "-cert_chain chain.pem"));
}

#[test]
fn policies_may_be_critical_anywhere_in_a_chain() {
    let lab = Lab::new();
    let policies = "-addext certificatePolicies=critical,1.2.3.4";
    let elsewhere = "-addext subjectAltName=IP:192.0.2.1";
    lab.certify("ca", "P-256", None, AUTHORITY);
    lab.certify("stranger", "P-256", None, AUTHORITY);
    for (middle, server, is_trusted) in [
        (AUTHORITY.to_owned(), format!("{LEAF} {policies}"), true),
        (format!("{AUTHORITY} {policies}"), LEAF.to_owned(), true),
        (AUTHORITY.to_owned(), format!("{elsewhere} {policies}"), false),
        (format!("{LEAF} {policies}"), LEAF.to_owned(), false),
    ] {
        lab.certify("middle", "P-256", Some("ca"), &middle);
        lab.certify("server", "P-256", Some("middle"), &server);
        let connects = |root| lab.connects(&lab.trusting(root), "-cert_chain middle.pem");
        assert_eq!(
            [connects("ca"), connects("stranger")],
            [is_trusted, false],
            "{middle} / {server}"
        );
    }
}

#[test]
fn a_refusal_says_whose_certificate_is_at_fault_and_why() {
    let lab = Lab::new();
    lab.certify("ca", "P-256", None, AUTHORITY);
    let says = |tls: &Tls, options: &str, cause: &str| {
        let refusal = lab.refusal(tls, options).unwrap();
        assert!(refusal.contains("TLS failed") && refusal.contains(cause), "{refusal}");
    };
    for (issuer, options, cause) in [
        (None, LEAF, "no trusted CA issued it"),
        (Some("ca"), "", "not valid for 127.0.0.1"),
        (Some("ca"), &format!("{LEAF} -addext 1.2.3.4=critical,ASN1:NULL"), "not known, 1.2.3.4"),
    ] {
        lab.certify("server", "P-256", issuer, options);
        says(&lab.trusting("ca"), "", cause);
    }
    lab.certify("server", "P-256", Some("ca"), LEAF);
    lab.certify("client", "P-256", Some("ca"), "| -days -1");
    let identity = Some((lab.read("client.pem"), lab.read("client.key")));
    let checks_clients = "-CAfile ca.pem -Verify 1 -verify_return_error -tls1_2";
    says(
        &Tls { identity, ..lab.trusting("ca") },
        checks_clients,
        "client certificate, which has expired",
    );

    lab.run("req -x509 -newkey rsa:1024 -nodes -subj /CN=s -keyout server.key -out server.pem");
    says(&Tls { insecure: true, ..Tls::default() }, "-cipher DEFAULT@SECLEVEL=0", "has 1024 bits");
}

#[test]
fn version_1_serves_for_an_authority_a_client_and_an_unchecked_server() {
    let lab = Lab::new();
    lab.certify("ca", "P-256", None, "");
    lab.certify("server", "P-256", Some("ca"), LEAF);
    let checks_clients = "-CAfile ca.pem -Verify 1 -verify_return_error";
    assert!(!lab.connects(&lab.trusting("ca"), checks_clients));
    for (curve, version) in [("P-256", "tls1_3"), ("P-521", "tls1_3"), ("P-521", "tls1_2")] {
        lab.certify("client", curve, Some("ca"), "");
        lab.run("pkey -in client.key -out client.pkcs8");
        for key in ["client.key", "client.pkcs8"] {
            let identity = Some((lab.read("client.pem"), lab.read(key)));
            let tls = Tls { identity, ..lab.trusting("ca") };
            assert!(lab.connects(&tls, &format!("{checks_clients} -{version}")), "{curve} {key}");
        }
    }
    let identity = Some((lab.read("client.pem"), lab.read("server.key")));
    let refusal = Tls { identity, ..lab.trusting("ca") }.config().unwrap_err();
    assert!(refusal.to_string().contains("does not belong"), "{refusal}");

    for (curve, version) in [("P-256", "-tls1_2"), ("P-521", "-tls1_2"), ("P-521", "-tls1_3")] {
        lab.certify("server", curve, Some("ca"), "");
        assert!(lab.connects(&Tls { insecure: true, ..Tls::default() }, version));
    }
    assert!(!lab.connects(&lab.trusting("ca"), ""), "it has no name to check");
}
