//! Logins. Every AWS address here is a loopback server's.

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::server::{Certificates, Transport};
use palisade_testkit::{Consul, Project, Relay, Reply, Request, Server, assert_includes, example};
use serde_json::{Value, json};

use super::JWT;

/// A Kubernetes API that vouches for any token, for the one auth method that every version has.
fn kubernetes(consul: &Consul) -> Server {
    let certificates = Certificates::generate();
    let server = Server::start_on(&Transport::Tls(certificates.clone()), |request| {
        let user = json!({"username": "system:serviceaccount:default:deployer", "uid": "1"});
        match request.method.as_str() {
            "POST" => Reply::json(
                201,
                &json!({"kind": "TokenReview", "apiVersion": "authentication.k8s.io/v1", "status": {"authenticated": true, "user": user}}),
            ),
            _ => Reply::json(
                200,
                &json!({"kind": "ServiceAccount", "apiVersion": "v1", "metadata": {"name": "deployer"}}),
            ),
        }
    });
    let settings =
        json!({"Host": server.url(), "CACert": certificates.ca, "ServiceAccountJWT": JWT});
    consul.put(
        "/v1/acl/auth-method",
        &json!({"Name": "k8s", "Type": "kubernetes", "Config": settings}),
    );
    consul.put(
        "/v1/acl/role",
        &json!({"Name": "deployer", "Policies": [{"Name": "global-management"}]}),
    );
    consul.put(
        "/v1/acl/binding-rule",
        &json!({"AuthMethod": "k8s", "BindType": "role", "BindName": "deployer"}),
    );
    server
}

#[test]
fn a_jwt_login_lasts_one_run() {
    let consul = Consul::start();
    let _kubernetes = kubernetes(&consul);
    let (project, relay) = consul.relayed_project();
    let provider = "provider \"consul\" {\n auth_jwt {\n auth_method = \"k8s\"\n use_terraform_cloud_workload_identity = true\n meta = { run = \"1\" }\n}\n}\n";
    project.config(&(provider.to_owned() + &example("resources/consul_acl_policy")));
    project.plan_fails().assert_says("TFC_WORKLOAD_IDENTITY_TOKEN");

    project.env("TFC_WORKLOAD_IDENTITY_TOKEN", JWT).apply();
    let requests = relay.requests();
    assert_eq!(
        requests[0].json(),
        json!({"AuthMethod": "k8s", "BearerToken": JWT, "Meta": {"run": "1"}})
    );
    assert!(
        requests.iter().all(|request| request.header("x-consul-token") != Some(MANAGEMENT_TOKEN))
    );
    assert_eq!(super::own_policies(&consul).len(), 1);
    assert_eq!(super::count(&consul.get("/v1/acl/tokens?authmethod=k8s")), 0);
}

/// STS, which gives the key `ASSUMED` for any role.
fn sts() -> Server {
    Server::start(|request| {
        let action = ["AssumeRoleWithWebIdentity", "AssumeRole"]
            .into_iter()
            .find(|it| (request.text() + &request.query).contains(it));
        let Some(action) = action else {
            let is_role = request.header("authorization").unwrap().contains("ASSUMED");
            let arn = if is_role {
                "arn:aws:sts::123456789012:assumed-role/deploy/run"
            } else {
                "arn:aws:iam::123456789012:user/team/ci"
            };
            return Reply::json(
                200,
                &json!({"GetCallerIdentityResponse": {"GetCallerIdentityResult": {"Arn": arn}}}),
            );
        };
        let keys = "<AccessKeyId>ASSUMED0000000000000</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>";
        Reply::text(
            200,
            format!(
                "<{action}Response><{action}Result><Credentials>{keys}</Credentials></{action}Result></{action}Response>"
            ),
        )
    })
}

/// No Consul under test has the AWS auth method, so the relay answers the login.
fn aws_login(project: &Project, relay: &Relay, sts: &Server, arguments: &str) -> Value {
    let url = sts.url();
    project.config(&format!(
        "provider \"consul\" {{\n auth_login_aws {{\n auth_method = \"aws\"\n aws_sts_endpoint = \"{url}\"\n aws_iam_endpoint = \"{url}\"\n{arguments}\n}}\n}}\n{}",
        example("data-sources/consul_acl_token")
    ));
    project.plan();
    let requests = relay.take_requests();
    assert!(requests.last().unwrap().is("POST", "/v1/acl/logout"));
    let token: Value =
        serde_json::from_str(requests[0].json()["BearerToken"].as_str().unwrap()).unwrap();
    let decoded = |key: &str| {
        String::from_utf8(BASE64_STANDARD.decode(token[key].as_str().unwrap()).unwrap()).unwrap()
    };
    assert_eq!(
        [decoded("iam_request_url").as_str(), &decoded("iam_request_body")],
        [url, "Action=GetCallerIdentity&Version=2011-06-15"]
    );
    serde_json::from_str(&decoded("iam_request_headers")).unwrap()
}

#[test]
fn an_aws_login_sends_signed_requests_for_each_source_of_credentials() {
    let (consul, sts) = (Consul::start(), sts());
    let (project, relay) = consul.relayed_project();
    relay.script(|request, backend| {
        let with_headers_of_consul = |body: Value| {
            backend.send(&Request::new("GET", "/v1/status/leader")).edit_json(|it| *it = body)
        };
        match request.path.as_str() {
            "/v1/acl/login" => Some(with_headers_of_consul(json!({"SecretID": MANAGEMENT_TOKEN}))),
            "/v1/acl/logout" => Some(with_headers_of_consul(json!(true))),
            _ => None,
        }
    });
    let project =
        project.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_ENDPOINT_URL", sts.url());
    project
        .write("credentials", "[ci]\naws_access_key_id = PROFILE\naws_secret_access_key = s\n")
        .write("jwt", JWT);
    let profile = "aws_profile = \"ci\"\naws_shared_credentials_file = \"credentials\"";
    let role = "aws_role_arn = \"arn:aws:iam::123456789012:role/deploy\"";
    let (user_query, role_query) = (
        "Action=GetUser&UserName=ci&Version=2010-05-08",
        "Action=GetRole&RoleName=deploy&Version=2010-05-08",
    );
    for (arguments, key, query) in [
        (
            "aws_access_key_id = \"STATIC\"\naws_secret_access_key = \"s\"".into(),
            "STATIC",
            user_query,
        ),
        (profile.to_owned(), "PROFILE", user_query),
        (format!("{profile}\n{role}"), "ASSUMED", role_query),
        (format!("{role}\naws_web_identity_token_file = \"jwt\""), "ASSUMED", role_query),
    ] {
        let headers = aws_login(
            &project,
            &relay,
            &sts,
            &format!(
                "{arguments}\naws_region = \"eu-west-1\"\nserver_id_header_value = \"consul\""
            ),
        );
        assert_includes(
            &headers,
            &json!({"X-Consul-Iam-Serverid": ["consul"], "X-Consul-Iam-Getentity-Body": [query]}),
        );
        let authorization = headers["Authorization"][0].as_str().unwrap();
        for part in [
            &format!("Credential={key}"),
            "/eu-west-1/sts/",
            ";x-consul-iam-getentity-url;x-consul-iam-serverid",
        ] {
            assert!(authorization.contains(part), "{authorization}");
        }
        assert!(
            headers["X-Consul-Iam-Getentity-Headers"][0]
                .as_str()
                .unwrap()
                .contains("/us-east-1/iam/")
        );
    }
}
