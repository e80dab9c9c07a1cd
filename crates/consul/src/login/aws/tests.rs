//! Profiles, followed against an AWS that exists only in memory.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use parking_lot::Mutex;
use reqsign_core::{FileRead, HttpSend};

use super::credentials::Finder;
use super::*;

#[derive(Clone, Debug, Default)]
struct Aws {
    config: String,
    /// Each role that was assumed, and with what.
    assumed: Arc<Mutex<Vec<String>>>,
}

impl FileRead for Aws {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        match path {
            "config" => Ok(self.config.clone().into()),
            "token" => Ok("JWT".into()),
            _ => Err(std::io::Error::from(std::io::ErrorKind::NotFound).into()),
        }
    }
}

impl HttpSend for Aws {
    async fn http_send(&self, request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        let keys = |id: &str| {
            format!(
                r#"{{"Code": "Success", "AccessKeyId": "{id}", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}}"#
            )
        };
        let body = match (request.uri().host().unwrap(), request.uri().path()) {
            ("sts.us-east-1.amazonaws.com", _) => self.assume(&request),
            (_, "/container") => keys("CONTAINER"),
            (_, path) if path.ends_with("/machine") => keys("INSTANCE"),
            _ => "machine".into(),
        };
        Ok(Response::new(body.into()))
    }
}

impl Aws {
    fn assume(&self, request: &Request<Bytes>) -> String {
        let form = [request.uri().query().unwrap_or_default().as_bytes(), request.body()].concat();
        let form: HashMap<_, _> = url::form_urlencoded::parse(&form).collect();
        let signature = request.headers().get("authorization").map(|it| it.to_str().unwrap());
        let key = signature.and_then(|it| it.split_once("Credential=")?.1.split('/').next());
        let proof = key.unwrap_or_else(|| &form["WebIdentityToken"]);
        let (action, role) = (&form["Action"], form["RoleArn"].rsplit('/').next().unwrap());
        let external = form.get("ExternalId").map(|id| format!(" {id}")).unwrap_or_default();
        self.assumed.lock().push(format!("{role} by {}{external}", proof.trim_end_matches('0')));
        format!(
            "<{action}Response><{action}Result><Credentials><AccessKeyId>{role:0<20}</AccessKeyId>\
             <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>\
             <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></{action}Result></{action}Response>"
        )
    }
}

/// The roles that were assumed on the way, and then the key that was found.
fn follow(profile: &str) -> Result<String> {
    follow_with(profile, "", &[])
}

fn follow_with(profile: &str, named_profile: &str, more: &[(&str, &str)]) -> Result<String> {
    let config = format!("[profile ci]\n{profile}\n").replace("; ", "\n");
    let config = config.replace("role = ", "role_arn = arn:aws:iam::123456789012:role/");
    let aws = Aws { config, ..Aws::default() };
    let variables = [
        ("AWS_PROFILE", "ci"),
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1/container"),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1"),
    ];
    let variables =
        variables.iter().chain(more).map(|&(name, value)| (name.into(), value.into())).collect();
    let context = host::context(variables, &Interrupt::new());
    let context = context.with_file_read(aws.clone()).with_http_send(aws.clone());
    let found = Finder { context: &context, sts: &endpoints(&context).0, named_profile }.find()?;
    let mut steps = aws.assumed.lock().clone();
    steps.push(found.access_key_id.trim_end_matches('0').into());
    Ok(steps.join(", "))
}

#[test]
fn each_kind_of_profile_is_followed_without_a_region() {
    let keys = "aws_access_key_id = KEY; aws_secret_access_key = s";
    for (profile, expected) in [
        (keys, "KEY"),
        ("output = json", "CONTAINER"),
        ("role = A; credential_source = EcsContainer", "A by CONTAINER, A"),
        ("role = A; credential_source = Ec2InstanceMetadata", "A by INSTANCE, A"),
        ("role = A; web_identity_token_file = token", "A by JWT, A"),
        (&format!("role = A; source_profile = ci; external_id = xy; {keys}"), "A by KEY xy, A"),
        (
            "role = A; source_profile = b; [profile b]; role = B; web_identity_token_file = token",
            "B by JWT, A by B, A",
        ),
    ] {
        assert_eq!(follow(profile).unwrap(), expected, "{profile}");
    }
}

#[test]
fn keys_in_the_environment_win_unless_the_named_profile_assumes_a_role_with_them() {
    let keys = [("AWS_ACCESS_KEY_ID", "ENV"), ("AWS_SECRET_ACCESS_KEY", "s")];
    let on_environment = "role = A; credential_source = Environment";
    let chain = format!("role = B; source_profile = a; [profile a]; {on_environment}");
    for (profile, named, expected) in [
        (on_environment, "ci", "A by ENV, A"),
        (&chain, "ci", "A by ENV, B by A, B"),
        (on_environment, "", "ENV"),
        ("role = A; credential_source = EcsContainer", "ci", "ENV"),
        ("role = A; source_profile = ci", "ci", "ENV"),
    ] {
        assert_eq!(follow_with(profile, named, &keys).unwrap(), expected, "{profile}");
    }
}

#[cfg(unix)]
#[test]
fn a_credential_process_runs_in_a_shell_and_can_be_a_source() {
    let process = r#"credential_process = echo '{"Version": 1, "AccessKeyId": "key", "SecretAccessKey": "s"}' | sed s/key/PROCESS/"#;
    assert_eq!(follow(process).unwrap(), "PROCESS");
    let chain = format!("role = A; source_profile = b; [profile b]; {process}");
    assert_eq!(follow(&chain).unwrap(), "A by PROCESS, A");
}

#[test]
fn a_broken_profile_is_an_error_and_never_the_machines_identity() {
    for (profile, cause) in [
        ("", "is missing"),
        ("role = A; source_profile = ci", "its own source"),
        ("role = A; source_profile = gone", "no credentials with which"),
        ("role = A; credential_source = Environment", "no credentials with which"),
        ("role = A; credential_source = Laptop", "use Environment"),
        ("role = A; source_profile = b; credential_source = EcsContainer", "only one of"),
    ] {
        let error = format!("{:#}", follow(profile).unwrap_err());
        assert!(error.contains(cause), "{profile}: {error}");
    }
}
