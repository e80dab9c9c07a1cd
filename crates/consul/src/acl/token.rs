use std::collections::BTreeSet;

use anyhow::{Result, bail};
use palisade_model::{Json, Model, Problem, field, format, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::guard::Stored;
use super::{Collection, Identities, Route, TOKENS, collection, links, names};
use crate::{Consul, Scope, holding};

/// An ACL token. Its secret is never stored: choose it with `secret_id_wo`, or read it with the
/// ephemeral `consul_acl_token_secret_id`.
///
/// To use the attachment resources on it, give the token
/// `lifecycle { ignore_changes = [policies, roles] }`: it cannot tell an attachment from drift.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(
    modelled(
        accessor_id,
        secret_id_wo,
        secret_id_wo_version,
        policies,
        roles,
        identities,
        local,
        expiration_time,
        scope
    ),
    inert(description)
)]
pub struct Token {
    /// The same as `accessor_id`: the UUID that names the token. It is not the secret.
    #[field(computed, identity, local)]
    pub id: String,
    /// The UUID that names the token. Leave it out if the secret may ever change.
    #[field(computed, optional, replace, api = "AccessorID", format = names::uuid)]
    pub accessor_id: String,
    /// A UUID to use as the token's secret. By default Consul makes one.
    #[field(write_only, api = "SecretID", format = names::uuid)]
    pub secret_id_wo: String,
    /// Change it together with `secret_id_wo`. That replaces the token, under a new accessor.
    #[field(local)]
    pub secret_id_wo_version: Option<i64>,
    /// A note on who uses the token. Tokens have no name, so lists show this.
    pub description: String,
    /// The names of the policies whose rules the token gains.
    #[field(link = "Name", format = format::any_case, refers_to = "consul_acl_policy.name")]
    pub policies: BTreeSet<String>,
    /// The names of the roles whose policies and identities the token gains.
    #[field(link = "Name", format = format::any_case, refers_to = "consul_acl_role.name")]
    pub roles: BTreeSet<String>,
    #[field(flatten)]
    pub identities: Identities,
    /// Valid only in the datacenter of the agent that the provider talks to.
    #[field(replace)]
    pub local: bool,
    /// When the token expires, in RFC 3339. It must be at least a minute after the token is
    /// created, and older releases refuse more than 24 hours. By default the token never expires.
    #[field(replace, format = format::timestamp)]
    pub expiration_time: String,
    #[field(flatten, identity)]
    pub scope: Scope,
}

impl Token {
    fn respelled(&self, answer: &Json) -> Result<Self> {
        let fresh = self.updated_from(answer)?;
        let identities = fresh.identities.clone().spelled_as(&self.identities);
        Ok(Self { id: fresh.accessor_id.clone(), identities, ..fresh })
    }

    fn with_answer(&self, answer: &Json, cx: &mut Context<Consul>) -> Result<Self> {
        links::remember(answer, cx.private());
        self.respelled(answer)
    }
}

/// The tokens that someone made on purpose: not the anonymous one, and none from a login.
fn declared_tokens(route: Route) -> Result<Vec<Json>> {
    let mut tokens = TOKENS.list(route)?;
    tokens.retain(|it| {
        text_of(it, "AuthMethod").is_empty() && text_of(it, "AccessorID") != names::ANONYMOUS_TOKEN
    });
    Ok(tokens)
}

impl Stored for Token {
    fn collection(&self) -> &'static Collection {
        if self.local { &collection::LOCAL_TOKENS } else { &TOKENS }
    }

    fn key(&self) -> &str {
        &self.id
    }

    fn as_held(&self, answer: &Json) -> Result<Self> {
        self.respelled(answer)
    }
}

impl Resource for Token {
    type Client = Consul;
    const NAME: &str = "consul_acl_token";
    const IMPORT_ID: &str = "The accessor, or a description that only one token has";
    const LIST: Option<List<Self>> = Some(|consul| {
        declared_tokens(consul.into())?.iter().map(|it| Self::default().respelled(it)).collect()
    });

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let route = Route::new(cx.client, &self.scope);
        if !self.accessor_id.is_empty() && !self.local {
            super::write::await_release_of_accessor(route, &self.accessor_id, &self.secret_id_wo)?;
        }
        let accessor_id = super::write::accessor_for(&self.accessor_id, &self.secret_id_wo);
        let chosen = Self { id: accessor_id.clone(), accessor_id, ..self.clone() };
        let is_random = self.accessor_id.is_empty() && self.secret_id_wo.is_empty();
        if !is_random && self.collection().read(route, &chosen.id)?.is_some() {
            return Err(self.collection().taken(&chosen.to_api()));
        }
        let answer = self.collection().create_for(&chosen, route, cx)?;
        self.with_answer(&answer, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let answer = self.collection().refresh(Route::new(cx.client, &self.scope), &self.id)?;
        answer.map(|answer| self.with_answer(&answer, cx)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let route = Route::new(cx.client, &self.scope);
        let without_secret = Self { secret_id_wo: String::new(), ..self.clone() };
        let answer = links::update(route, &prior, &without_secret, cx.private())?;
        if !self.secret_id_wo.is_empty() && text_of(&answer, "SecretID") != self.secret_id_wo {
            let message = "the token has another secret, and Consul cannot change one. Raise `secret_id_wo_version` to replace the token.";
            bail!(Problem::error(field!(self.secret_id_wo), message));
        }
        let written = self.with_answer(&answer, cx)?;
        Ok(Self {
            policies: links::own_share(
                links::of(&answer, "Policies"),
                &self.policies,
                &prior.policies,
            ),
            roles: links::own_share(links::of(&answer, "Roles"), &self.roles, &prior.roles),
            ..written
        })
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.remove(Route::new(cx.client, &self.scope))
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "token",
            &[&self.accessor_id, &self.id],
            &holding::place(consul, self.scope.target()),
        )
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (scope, answer) = TOKENS.import(cx.client, id)?;
        Self { scope, ..Self::default() }.respelled(&answer)
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&self.id)
    }

    fn display_name(&self) -> String {
        if self.description.is_empty() { self.id.clone() } else { self.description.clone() }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        let has_secret = !self.secret_id_wo.is_empty() || !plan.known(field!(self.secret_id_wo));
        let Some(prior) = prior else { return Ok(()) };
        let is_rotated = has_secret && plan.changes(field!(self.secret_id_wo_version));
        if !is_rotated {
            return Ok(());
        }
        // After an import the state has no version, so the version seems to change. Do not replace
        // the token if it already has this secret.
        let owner = match plan.client {
            Some(consul) if !self.secret_id_wo.is_empty() => {
                Route::from(consul).with_token(&self.secret_id_wo).own_token().ok().flatten()
            }
            _ => None,
        };
        if owner.is_some_and(|token| text_of(&token, "AccessorID") == prior.id) {
            return Ok(());
        }
        if self.accessor_id.eq_ignore_ascii_case(&prior.id) {
            let message = "a new secret needs a new accessor, because secondary datacenters would go on accepting the old secret. \
                           Remove `accessor_id`, or change it too.";
            bail!(Problem::error(field!(self.accessor_id), message));
        }
        plan.replace(field!(self.secret_id_wo_version));
        Ok(())
    }
}
