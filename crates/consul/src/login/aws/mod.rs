//! The `auth_login_aws` block.

mod credentials;
mod host;
mod proof;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::env;

use anyhow::{Context as _, Result};
use palisade_http::Interrupt;
use palisade_model::Model;
use reqsign_core::Context;

#[derive(Clone, Default, Model)]
pub struct AwsLogin {
    /// The name of the `aws-iam` auth method that exchanges the AWS identity for a Consul token.
    #[field(required)]
    pub auth_method: String,
    /// Metadata for the token's description.
    pub meta: BTreeMap<String, String>,
    /// The auth method's namespace. Enterprise only.
    pub namespace: String,
    /// The auth method's partition. Enterprise only.
    pub partition: String,
    /// The auth method's `ServerIDHeaderValue`.
    pub server_id_header_value: String,
    /// The id of the AWS access key that signs the login. The default is `AWS_ACCESS_KEY_ID`.
    /// Without a key, credentials come from a profile, a web identity, ECS or EC2.
    pub aws_access_key_id: String,
    /// The secret of the AWS access key that signs the login. The default is
    /// `AWS_SECRET_ACCESS_KEY`.
    #[field(sensitive)]
    pub aws_secret_access_key: String,
    /// The session token that goes with temporary AWS credentials. The default is
    /// `AWS_SESSION_TOKEN`.
    #[field(sensitive)]
    pub aws_session_token: String,
    /// The profile of the shared AWS files to take credentials from. The default is `AWS_PROFILE`.
    pub aws_profile: String,
    /// The path of the file with AWS credentials. The default is `AWS_SHARED_CREDENTIALS_FILE`.
    pub aws_shared_credentials_file: String,
    /// The path of a file with the OIDC token with which the AWS role is assumed. The default is
    /// `AWS_WEB_IDENTITY_TOKEN_FILE`.
    pub aws_web_identity_token_file: String,
    /// The ARN of an AWS role to assume before the login. The default is `AWS_ROLE_ARN`. It is
    /// ignored when an access key is given.
    pub aws_role_arn: String,
    /// The name of the session in which the AWS role is assumed. The default is
    /// `AWS_ROLE_SESSION_NAME`.
    pub aws_role_session_name: String,
    /// The AWS region whose STS endpoint is used. The default is `AWS_REGION`, then
    /// `AWS_DEFAULT_REGION`, then `us-east-1`.
    pub aws_region: String,
    /// The URL of STS, in place of the region's.
    pub aws_sts_endpoint: String,
    /// The URL of IAM, in place of the public one.
    pub aws_iam_endpoint: String,
}

struct Endpoint {
    service: &'static str,
    url: String,
    /// The region that requests are signed for.
    region: String,
}

impl AwsLogin {
    pub fn bearer_token(&self, interrupt: &Interrupt) -> Result<String> {
        let variables = self.variables();
        if let Some(ready) = variables.get("CONSUL_LOGIN_BEARER_TOKEN") {
            return Ok(ready.clone());
        }
        let context = host::context(variables, interrupt);
        let (sts, iam) = endpoints(&context);
        let finder =
            credentials::Finder { context: &context, sts: &sts, named_profile: &self.aws_profile };
        let credential = finder.find().context("cannot get AWS credentials")?;
        proof::Prover {
            context: &context,
            credential,
            sts,
            iam,
            server_id: &self.server_id_header_value,
        }
        .bearer_token()
    }

    /// The environment variables, each overridden by its argument if that is set.
    fn variables(&self) -> HashMap<String, String> {
        let arguments = [
            ("AWS_ACCESS_KEY_ID", &self.aws_access_key_id),
            ("AWS_SECRET_ACCESS_KEY", &self.aws_secret_access_key),
            ("AWS_SESSION_TOKEN", &self.aws_session_token),
            ("AWS_PROFILE", &self.aws_profile),
            ("AWS_SHARED_CREDENTIALS_FILE", &self.aws_shared_credentials_file),
            ("AWS_WEB_IDENTITY_TOKEN_FILE", &self.aws_web_identity_token_file),
            ("AWS_ROLE_ARN", &self.aws_role_arn),
            ("AWS_ROLE_SESSION_NAME", &self.aws_role_session_name),
            ("AWS_REGION", &self.aws_region),
            ("AWS_ENDPOINT_URL_STS", &self.aws_sts_endpoint),
            ("AWS_ENDPOINT_URL_IAM", &self.aws_iam_endpoint),
        ];
        let inherited = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let arguments = arguments.into_iter().map(|(name, value)| (name.to_owned(), value.clone()));
        inherited.chain(arguments).filter(|(_, value)| !value.is_empty()).collect()
    }
}

fn endpoints(context: &Context) -> (Endpoint, Endpoint) {
    let region = context.env_var("AWS_REGION").or_else(|| context.env_var("AWS_DEFAULT_REGION"));
    let region = region.unwrap_or_else(|| "us-east-1".into());
    let (domain, iam_host, iam_region) = match &region {
        china if china.starts_with("cn-") => ("amazonaws.com.cn", "iam.cn-north-1", "cn-north-1"),
        government if government.starts_with("us-gov-") => {
            ("amazonaws.com", "iam.us-gov", "us-gov-west-1")
        }
        _ => ("amazonaws.com", "iam", "us-east-1"),
    };
    let endpoint = |service: &'static str, host: &str, region: &str| {
        let chosen = context.env_var(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        Endpoint {
            service,
            url: chosen.unwrap_or_else(|| format!("https://{host}.{domain}/")),
            region: region.into(),
        }
    };
    (endpoint("sts", &format!("sts.{region}"), &region), endpoint("iam", iam_host, iam_region))
}
