//! Finds AWS credentials in the same places and order as the AWS SDK. The library can fetch each
//! kind of credentials, but does not support every kind of profile, so profiles are resolved here.

use std::collections::HashSet;

use anyhow::{Context as _, Result, bail, ensure};
use futures_executor::block_on;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider,
    ProcessCredentialProvider, Profile, RequestSigner, SSOCredentialProvider, SharedConfig,
    StaticCredentialProvider,
};
use reqsign_core::{Context, ProvideCredential, Signer};

use super::Endpoint;
use super::host::ShellLine;

const DEFAULT_SESSION: &str = "terraform";

pub struct Finder<'a> {
    pub context: &'a Context,
    pub sts: &'a Endpoint,
    /// The profile that the provider block names, or empty.
    pub named_profile: &'a str,
}

/// A role to assume.
#[derive(Default)]
struct Role<'a> {
    arn: &'a str,
    session: Option<&'a str>,
    external_id: Option<&'a str>,
    seconds: Option<u32>,
}

impl Finder<'_> {
    pub fn find(&self) -> Result<Credential> {
        if let Some(keys) = self.provide(EnvCredentialProvider::new())? {
            return if self.named_profile_builds_on_environment()? { self.own() } else { Ok(keys) };
        }
        let variable = |name| self.context.env_var(name);
        let session = variable("AWS_ROLE_SESSION_NAME");
        let Some(arn) = variable("AWS_ROLE_ARN") else { return self.own() };
        let role = Role { arn: &arn, session: session.as_deref(), ..Role::default() };
        match variable("AWS_WEB_IDENTITY_TOKEN_FILE") {
            Some(token_file) => self.assume_by_web_identity(&role, &token_file),
            None => self.assume(&role, &self.own()?),
        }
    }

    /// Access keys beat a profile, unless the named profile is there to assume a role with them.
    fn named_profile_builds_on_environment(&self) -> Result<bool> {
        let (mut name, mut seen) = (self.named_profile.to_owned(), HashSet::new());
        while !name.is_empty() && seen.insert(name.clone()) {
            let profile = self.profile(&name)?;
            if profile.get("credential_source") == Some("Environment") {
                return Ok(profile.get("role_arn").is_some());
            }
            name = profile.get("source_profile").unwrap_or_default().to_owned();
        }
        Ok(false)
    }

    /// The chosen profile's credentials, else the container's or the instance's.
    fn own(&self) -> Result<Credential> {
        let chosen = self.context.env_var("AWS_PROFILE");
        if let Some(found) = self.of_profile(chosen.as_deref().unwrap_or("default"), &[])? {
            return Ok(found);
        }
        // A misspelt profile name must not fall back to the machine's own credentials.
        if let Some(name) = chosen {
            let profile = self.profile(&name)?;
            let exists = profile.get("region").or(profile.get("output")).is_some();
            ensure!(exists, "the profile {name:?} is missing, or names no credentials");
        }
        if let Some(found) = self.provide(ECSCredentialProvider::new())? {
            return Ok(found);
        }
        self.provide(IMDSv2CredentialProvider::new())?
            .context("found none; set access keys, a profile or a web identity")
    }

    /// `dependents` are the profiles whose `source_profile` led here.
    fn of_profile(&self, name: &str, dependents: &[&str]) -> Result<Option<Credential>> {
        let profile = self.profile(name)?;
        // A source profile that has access keys ends the chain, even if it also names a role.
        if !dependents.is_empty()
            && let Some(keys) = keys_of(&profile)
        {
            return Ok(Some(keys));
        }
        ensure!(!dependents.contains(&name), "the profile {name:?} is its own source");
        self.follow(&profile, dependents).with_context(|| format!("in the profile {name:?}"))
    }

    fn follow(&self, profile: &Profile, dependents: &[&str]) -> Result<Option<Credential>> {
        let Some(arn) = profile.get("role_arn") else { return self.without_role(profile) };
        ensure!(profile.get("mfa_serial").is_none(), "a provider cannot ask for an MFA code");
        let seconds = profile.get("duration_seconds").map(str::parse).transpose();
        let role = Role {
            arn,
            session: profile.get("role_session_name"),
            external_id: profile.get("external_id"),
            seconds: seconds.context("`duration_seconds` is not a number")?,
        };
        let sources = ["source_profile", "credential_source", "web_identity_token_file"];
        let source = match sources.map(|key| profile.get(key)) {
            [Some(name), None, None] => {
                self.of_profile(name, &[dependents, &[profile.name()]].concat())?
            }
            [None, Some(source), None] => self.of_source(source)?,
            [None, None, Some(file)] => return self.assume_by_web_identity(&role, file).map(Some),
            [None, None, None] => self.without_role(profile)?,
            _ => bail!("give only one of `{}`", sources.join("`, `")),
        };
        let source = source.context("found no credentials with which to assume `role_arn`")?;
        self.assume(&role, &source).map(Some)
    }

    fn without_role(&self, profile: &Profile) -> Result<Option<Credential>> {
        if let Some(keys) = keys_of(profile) {
            return Ok(Some(keys));
        }
        if profile.get("sso_session").or(profile.get("sso_start_url")).is_some() {
            return self.provide(SSOCredentialProvider::new().with_profile(profile.name()));
        }
        let Some(command) = profile.get("credential_process") else { return Ok(None) };
        let context = self.context.clone().with_command_execute(ShellLine(command.into()));
        let process = ProcessCredentialProvider::new().with_command("credential_process");
        Ok(block_on(process.provide_credential(&context))?)
    }

    fn of_source(&self, source: &str) -> Result<Option<Credential>> {
        match source {
            "Environment" => self.provide(EnvCredentialProvider::new()),
            "EcsContainer" => self.provide(ECSCredentialProvider::new()),
            "Ec2InstanceMetadata" => self.provide(IMDSv2CredentialProvider::new()),
            _ => bail!(
                "`credential_source` is {source:?}; use Environment, EcsContainer or Ec2InstanceMetadata"
            ),
        }
    }

    fn assume(&self, role: &Role, source: &Credential) -> Result<Credential> {
        let mut keys =
            StaticCredentialProvider::new(&source.access_key_id, &source.secret_access_key);
        if let Some(token) = &source.session_token {
            keys = keys.with_session_token(token);
        }
        let signing = RequestSigner::new(self.sts.service, &self.sts.region);
        let signer = Signer::new(self.context.clone(), keys, signing);
        let mut provider = AssumeRoleCredentialProvider::new(role.arn.into(), signer)
            .with_role_session_name(role.session.unwrap_or(DEFAULT_SESSION).into())
            .with_region(self.sts.region.clone())
            .with_sts_endpoint(&self.sts.url);
        if let Some(id) = role.external_id {
            provider = provider.with_external_id(id.into());
        }
        if let Some(seconds) = role.seconds {
            provider = provider.with_duration_seconds(seconds);
        }
        self.provide(provider)?.context("AWS gave no credentials for the role")
    }

    fn assume_by_web_identity(&self, role: &Role, token_file: &str) -> Result<Credential> {
        let provider = AssumeRoleWithWebIdentityCredentialProvider::new()
            .with_role_arn(role.arn)
            .with_web_identity_token_file(token_file)
            .with_role_session_name(role.session.unwrap_or(DEFAULT_SESSION).into())
            .with_region(self.sts.region.clone())
            .with_sts_endpoint(&self.sts.url);
        self.provide(provider)?.context("AWS gave no credentials for the web identity")
    }

    fn profile(&self, name: &str) -> Result<Profile> {
        Ok(block_on(SharedConfig::new().with_profile(name).load(self.context))?)
    }

    fn provide(
        &self,
        provider: impl ProvideCredential<Credential = Credential>,
    ) -> Result<Option<Credential>> {
        Ok(block_on(provider.provide_credential(self.context))?)
    }
}

fn keys_of(profile: &Profile) -> Option<Credential> {
    Some(Credential {
        access_key_id: profile.get("aws_access_key_id")?.into(),
        secret_access_key: profile.get("aws_secret_access_key")?.into(),
        session_token: profile.get("aws_session_token").map(Into::into),
        expires_in: None,
    })
}
