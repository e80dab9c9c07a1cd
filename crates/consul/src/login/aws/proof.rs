//! The bearer token of Consul's AWS IAM auth method: a signed `GetCallerIdentity` request for Consul
//! to send, whose headers carry a signed `GetRole` or `GetUser` request.

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_executor::block_on;
use heck::ToTrainCase;
use http::Request;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::hash::hex_sha256;
use reqsign_core::{Context, SignRequest};
use serde_json::{Value, json};

use super::Endpoint;

const IDENTITY_QUERY: &str = "Action=GetCallerIdentity&Version=2011-06-15";

pub struct Prover<'a> {
    pub context: &'a Context,
    pub credential: Credential,
    pub sts: Endpoint,
    pub iam: Endpoint,
    pub server_id: &'a str,
}

impl Prover<'_> {
    pub fn bearer_token(&self) -> Result<String> {
        let query = entity_query(&self.caller_arn()?)
            .context("these AWS credentials are neither a role's nor a user's")?;
        let entity = self.sign(&self.iam, &query, &[])?;
        let carried = [
            ("X-Consul-IAM-GetEntity-Method", "POST"),
            ("X-Consul-IAM-GetEntity-URL", &self.iam.url),
            ("X-Consul-IAM-GetEntity-Headers", &headers_of(&entity)?),
            ("X-Consul-IAM-GetEntity-Body", &query),
        ];
        let identity = self.sign(&self.sts, IDENTITY_QUERY, &carried)?;
        let token = json!({
            "iam_http_request_method": "POST",
            "iam_request_url": BASE64_STANDARD.encode(&self.sts.url),
            "iam_request_headers": BASE64_STANDARD.encode(headers_of(&identity)?),
            "iam_request_body": BASE64_STANDARD.encode(IDENTITY_QUERY),
        });
        Ok(token.to_string())
    }

    fn caller_arn(&self) -> Result<String> {
        let request = self.sign(&self.sts, IDENTITY_QUERY, &[("Accept", "application/json")])?;
        let answer = block_on(self.context.http_send(request))?;
        let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let text = |pointer| body.pointer(pointer).and_then(Value::as_str);
        ensure!(
            answer.status().is_success(),
            "AWS refused the credentials: {} {}",
            answer.status(),
            text("/Error/Code").unwrap_or_default()
        );
        Ok(text("/GetCallerIdentityResponse/GetCallerIdentityResult/Arn")
            .context("the answer of AWS STS names no caller")?
            .into())
    }

    fn sign(
        &self,
        endpoint: &Endpoint,
        query: &str,
        headers: &[(&str, &str)],
    ) -> Result<Request<Bytes>> {
        let mut request = Request::post(&endpoint.url)
            .header("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
            .header(
                "X-Amz-Content-Sha256",
                hex_sha256(self.context.crypto_provider()?, query.as_bytes())?,
            );
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if !self.server_id.is_empty() {
            request = request.header("X-Consul-IAM-ServerID", self.server_id);
        }
        let (mut parts, body) = request.body(Bytes::from(query.to_owned()))?.into_parts();
        let signer = RequestSigner::new(endpoint.service, &endpoint.region);
        block_on(signer.sign_request(self.context, &mut parts, Some(&self.credential), None))?;
        Ok(Request::from_parts(parts, body))
    }
}

/// The request's headers as JSON. Their names are capitalised as Go does it, because Consul looks
/// them up in that exact case.
fn headers_of(request: &Request<Bytes>) -> Result<String> {
    let headers = request.headers().iter().filter(|(name, _)| *name != http::header::HOST);
    let entries =
        headers.map(|(name, value)| Ok((name.as_str().to_train_case(), json!([value.to_str()?]))));
    Ok(entries.collect::<Result<Value>>()?.to_string())
}

/// The request for the details of `arn:aws:sts::1:assumed-role/NAME/session` or `arn:aws:iam::1:user/path/NAME`.
fn entity_query(arn: &str) -> Option<String> {
    let (kind, path) = arn.splitn(6, ':').nth(5)?.split_once('/')?;
    let (action, key, name) = match kind {
        "assumed-role" => ("GetRole", "RoleName", path.split('/').next()?),
        "role" => ("GetRole", "RoleName", path.rsplit('/').next()?),
        "user" => ("GetUser", "UserName", path.rsplit('/').next()?),
        _ => return None,
    };
    let pairs = [("Action", action), (key, name), ("Version", "2010-05-08")];
    Some(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}
