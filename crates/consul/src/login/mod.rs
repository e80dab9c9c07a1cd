//! Logging in through an auth method, for a token that lasts one run.

mod aws;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use aws::AwsLogin;
use palisade_http::Proof;
use palisade_model::{Json, Model, text_of};
use serde_json::json;

use crate::connection::setting;
use crate::{Consul, Routed, Target};

/// Terraform kills a provider two seconds after asking it to stop.
const LOGOUT_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Model)]
pub struct Login {
    /// Logs in with a JWT in place of `token`, and logs out at the end of the run.
    auth_jwt: Option<JwtLogin>,
    /// Logs in with AWS credentials in place of `token` and `auth_jwt`, and logs out at the end of the run.
    auth_login_aws: Option<AwsLogin>,
}

#[derive(Model)]
struct JwtLogin {
    /// An auth method of type `jwt` or `kubernetes`.
    #[field(required)]
    auth_method: String,
    /// The JSON Web Token that the auth method exchanges for a Consul token.
    #[field(sensitive)]
    bearer_token: String,
    /// Takes the JWT from `TFC_WORKLOAD_IDENTITY_TOKEN`.
    use_terraform_cloud_workload_identity: bool,
    /// Metadata for the token's description.
    meta: BTreeMap<String, String>,
}

impl Login {
    /// Gives `consul` the token of a login, if one is configured.
    pub fn perform(&self, consul: &mut Consul) -> Result<()> {
        let (method, bearer_token, meta, target) = match (&self.auth_login_aws, &self.auth_jwt) {
            (Some(aws), _) => {
                let target = Target {
                    namespace: &aws.namespace,
                    partition: &aws.partition,
                    ..Target::default()
                };
                (&aws.auth_method, aws.bearer_token(consul.http.interrupt())?, &aws.meta, target)
            }
            (None, Some(jwt)) => {
                (&jwt.auth_method, jwt.bearer_token()?, &jwt.meta, Target::default())
            }
            (None, None) => return Ok(()),
        };
        // Consul refuses a login that carries a token.
        consul.token.clear();
        let body = json!({"AuthMethod": method, "BearerToken": bearer_token, "Meta": meta});
        // A retry is harmless: if the first answer was lost, nobody has that token's secret.
        let request = consul
            .post("/v1/acl/login")
            .to(target)
            .json(&body)
            .secret(&bearer_token)
            .safe_to_repeat()
            .proven_by(Proof::Member("SecretID"));
        let token: Json = request
            .fetch()
            .with_context(|| format!("cannot log in through the auth method {method:?}"))?;
        let secret = Some(text_of(&token, "SecretID")).filter(|secret| !secret.is_empty());
        consul.token = secret.context("the answer to the login holds no token")?.to_owned();
        consul.is_logged_in = true;
        Ok(())
    }
}

/// Deletes the token of a login. It is too late to report a failure, so the token is then left to
/// expire.
pub fn log_out(consul: &Consul) {
    if consul.is_logged_in {
        let logout = consul.post("/v1/acl/logout").proven_by(Proof::True);
        drop(logout.timeout(LOGOUT_TIMEOUT).despite_interrupt().send());
    }
}

impl JwtLogin {
    fn bearer_token(&self) -> Result<String> {
        let token = if self.use_terraform_cloud_workload_identity {
            setting("", &["TFC_WORKLOAD_IDENTITY_TOKEN"])
                .context("`auth_jwt` needs TFC_WORKLOAD_IDENTITY_TOKEN, which is not set")
        } else {
            setting(&self.bearer_token, &[]).context(
                "`auth_jwt` needs `bearer_token` or `use_terraform_cloud_workload_identity`",
            )
        };
        Ok(token?.trim().to_owned())
    }
}
