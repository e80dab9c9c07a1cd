use anyhow::{Result, ensure};
use palisade_http::Proof;
use palisade_model::{Attribute, Check, Choice, Model, field};
use palisade_plugin::{Context, Origin, Private, Resource};
use serde_json::json;

use super::{Route, names, secrets};
use crate::Consul;

/// What an agent uses a token for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
enum TokenType {
    Default,
    Agent,
    AgentRecovery,
    Replication,
    ConfigFileServiceRegistration,
    Dns,
    Other(String),
}

/// One of the tokens of the agent that the provider talks to, as `consul acl set-agent-token` sets it.
///
/// Consul does not reveal these, so an outside change is not seen. The agent keeps the token over a
/// restart only with `acl.enable_token_persistence`. Destroying the resource clears the token, except
/// for `replication`: a secondary without one deletes its config entries.
#[derive(Default, Model)]
#[access(unknown)]
pub struct AgentToken {
    /// The same as `type`, since an agent has one token of each type.
    #[field(computed)]
    id: String,
    /// Which of the agent's tokens to set. `agent` is for its own work, `default` for requests that
    /// bring no token, and `replication` for a secondary datacenter's copying. `dns` needs Consul
    /// 1.17.
    #[field(required, replace)]
    r#type: TokenType,
    /// The accessor of the token. The provider reads its secret, which needs `acl = "write"`.
    #[field(format = names::uuid, conflicts = &["token_wo"], refers_to = "consul_acl_token.id")]
    accessor_id: String,
    /// The token's secret, in place of `accessor_id`.
    #[field(write_only)]
    token_wo: String,
    /// Change it to send the token again.
    token_wo_version: Option<i64>,
}

impl AgentToken {
    fn send(&self, route: Route, secret: &str) -> Result<()> {
        let put = |name| {
            route
                .put("/v1/agent/token")
                .segment(name)
                .json(&json!({"Token": secret}))
                .secret(secret)
                .proven_by(Proof::Empty(200))
                .send()
        };
        match put(self.r#type.word()) {
            // Before Consul 1.11 the recovery token was called `agent_master`.
            Err(error) if error.is_not_found() && self.r#type == TokenType::AgentRecovery => {
                put("agent_master")
            }
            outcome => outcome,
        }?;
        Ok(())
    }
}

impl Resource for AgentToken {
    type Client = Consul;
    const NAME: &str = "consul_agent_token";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "`<type>:<accessor>`, or `<type>` for use with `token_wo`";

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let route = Route::from(cx.client);
        let secret = if self.accessor_id.is_empty() {
            self.token_wo.clone()
        } else {
            secrets::secret_of(route, &self.accessor_id)?
        };
        ensure!(!secret.is_empty(), "`token_wo` is empty");
        self.send(route, &secret)?;
        Ok(Self { id: self.r#type.to_string(), ..self })
    }

    fn read(self, _: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(Some(self))
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.create(cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        if self.r#type == TokenType::Replication { Ok(()) } else { self.send(cx.client.into(), "") }
    }

    fn holds(&self, _: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        vec![format!("the agent's {} token", self.r#type)]
    }

    fn import(id: &str, _: &mut Context<Consul>) -> Result<Self> {
        let (name, accessor) = id.split_once(':').unwrap_or((id, ""));
        let types = TokenType::CHOICES;
        ensure!(types.contains(&name), "the type must be one of {}", types.join(", "));
        Ok(Self {
            id: name.into(),
            r#type: TokenType::from_word(name),
            accessor_id: accessor.into(),
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn validate(&self, check: &mut Check) {
        if self.accessor_id.is_empty()
            && self.token_wo.is_empty()
            && check.known(field!(self.token_wo))
        {
            check.error(field!(self.accessor_id), "Set `accessor_id` or `token_wo`.");
        }
    }
}
