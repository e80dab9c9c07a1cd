//! The ways to get at a token's secret.

use anyhow::{Result, ensure};
use palisade_model::{Attribute, Json, Model, Schema, format, text_of};
use palisade_plugin::{Context, DataSource, Ephemeral};

use super::guard::Stored;
use super::{Route, TOKENS, Token, names, pgp, set_member, write};
use crate::{Consul, Scope};

pub(super) fn secret_of(route: Route, accessor: &str) -> Result<String> {
    let token = TOKENS.find(route, accessor)?;
    let secret = text_of(&token, "SecretID");
    ensure!(
        secret != names::HIDDEN_SECRET && !secret.is_empty(),
        "Consul hides secrets from a token without `acl = \"write\"`"
    );
    Ok(secret.into())
}

/// Reads a token's secret into the state. The ephemeral resource of the same name stores nothing.
#[derive(Model)]
pub struct StoredSecret {
    /// The same as `accessor_id`: the UUID that names the token.
    #[field(computed)]
    id: String,
    /// The accessor of the token whose secret to read. That needs `acl = "write"`.
    #[field(required)]
    accessor_id: String,
    /// A PGP public key in base64, or `keybase:USER`, to encrypt the secret for.
    pgp_key: String,
    /// The secret; empty with `pgp_key`.
    #[field(computed, sensitive)]
    secret_id: String,
    /// With `pgp_key`, the secret as a PGP message in base64.
    #[field(computed, sensitive)]
    encrypted_secret_id: String,
    #[field(flatten)]
    scope: Scope,
}

impl DataSource for StoredSecret {
    type Client = Consul;
    const NAME: &str = "consul_acl_token_secret_id";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let secret = secret_of(Route::new(cx.client, &self.scope), &self.accessor_id)?;
        if self.pgp_key.is_empty() {
            self.secret_id = secret;
        } else {
            self.encrypted_secret_id =
                pgp::encrypt(&self.pgp_key, &secret, cx.client.http.interrupt())?;
        }
        Ok(Self { id: self.accessor_id.clone(), ..self })
    }
}

/// Reads a token's secret without storing it in a plan or state.
#[derive(Model)]
pub struct EphemeralSecret {
    /// The accessor of the token whose secret to read. That needs `acl = "write"`.
    #[field(required)]
    accessor_id: String,
    /// The secret that a client sends to act as the token. It is kept in neither plan nor state.
    #[field(computed, sensitive)]
    secret_id: String,
    #[field(flatten)]
    scope: Scope,
}

impl Ephemeral for EphemeralSecret {
    type Client = Consul;
    const NAME: &str = "consul_acl_token_secret_id";

    fn open(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self {
            secret_id: secret_of(Route::new(cx.client, &self.scope), &self.accessor_id)?,
            ..self
        })
    }
}

/// A token that exists for one plan or apply, and is then deleted.
#[derive(Model)]
pub struct EphemeralToken {
    #[field(flatten)]
    token: Token,
    /// How long until the token expires, in case Terraform is killed before it can delete it. It
    /// must be at least `1m`. The default is `1h`.
    #[field(format = format::duration)]
    expiration_ttl: String,
    /// The secret that a client sends to act as the token. It is kept in neither plan nor state.
    #[field(computed, sensitive)]
    secret_id: String,
}

impl Ephemeral for EphemeralToken {
    type Client = Consul;
    const NAME: &str = "consul_acl_token";

    fn table() -> Schema {
        let mut table =
            Self::schema().clone().without(&["id", "secret_id_wo", "secret_id_wo_version"]);
        if let Some(field) = table.field_mut("expiration_time") {
            field.output();
        }
        if let Some(field) = table.field_mut("accessor_id") {
            field.output().description =
                "The UUID that names the token. It is no secret, and gives no rights.";
        }
        table
    }

    fn open(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let mut body = self.token.to_api();
        set_member(
            &mut body,
            "ExpirationTTL",
            if self.expiration_ttl.is_empty() { "1h" } else { &self.expiration_ttl },
        );
        let scope = self.token.scope.clone();
        let route = Route::new(cx.client, &scope);
        let answer = self.token.collection().create(route, body)?;
        self.token.accessor_id = text_of(&answer, "AccessorID").into();
        self.token.expiration_time = text_of(&answer, "ExpirationTime").into();
        cx.private().insert("token".into(), self.token.to_value().to_json());
        let is_known_here = || {
            route.with_token(text_of(&answer, "SecretID")).own_token().is_ok_and(|it| it.is_some())
        };
        if !cx.client.primary_datacenter()?.is_empty() && !write::eventually(route, is_known_here)?
        {
            cx.warn(
                "The new token has not reached this datacenter yet. Its first uses may be refused.",
            );
        }
        Ok(Self { secret_id: text_of(&answer, "SecretID").into(), ..self })
    }

    fn close(cx: &mut Context<Consul>) -> Result<()> {
        let token = Token::from_value(cx.private().remove("token").unwrap_or(Json::Null).into());
        token.collection().delete(Route::new(cx.client, &token.scope), &token.accessor_id)
    }
}
