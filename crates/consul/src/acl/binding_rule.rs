use anyhow::Result;
use palisade_model::{Json, Model, format};
use palisade_plugin::{Context, List, Private, Resource};

use super::guard::Stored;
use super::{BINDING_RULES, Collection, Route, Variables};
use crate::unconfirmed::Since;
use crate::{Consul, Scope, holding};

/// What a binding rule gives a login.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum BindType {
    Service,
    Node,
    Role,
    Policy,
    #[field(word = "templated-policy")]
    TemplatedPolicy,
    Other(String),
}

/// A binding rule: what a login through an auth method is granted.
#[derive(Clone, Debug, Default, Model)]
#[model(pascal_case)]
#[access(
    modelled(auth_method, selector, bind_type, bind_name, bind_vars, scope),
    inert(description)
)]
pub struct BindingRule {
    /// The UUID that Consul gives the rule when it is created.
    #[field(computed, identity, api = "ID")]
    pub id: String,
    /// The name of the auth method to whose logins the rule applies.
    #[field(required, replace, format = format::any_case, refers_to = "consul_acl_auth_method.name")]
    pub auth_method: String,
    /// A note on what the rule is for. It has no effect on logins.
    pub description: String,
    /// An expression over the login's attributes. The default matches all.
    pub selector: String,
    /// What a matching login gets: the `service` or `node` identity, `role`, `policy` or
    /// `templated-policy` that `bind_name` names. `templated-policy` needs Consul 1.17.
    #[field(required, replace)]
    pub bind_type: BindType,
    /// The name to bind, which may interpolate the login's attributes.
    #[field(required)]
    pub bind_name: String,
    /// The variables of a `templated-policy`.
    pub bind_vars: Option<Variables>,
    #[field(flatten, identity)]
    pub scope: Scope,
}

impl Stored for BindingRule {
    fn collection(&self) -> &'static Collection {
        &BINDING_RULES
    }

    fn key(&self) -> &str {
        &self.id
    }

    fn as_held(&self, answer: &Json) -> Result<Self> {
        Ok(self.updated_from(answer)?)
    }
}

impl Resource for BindingRule {
    type Client = Consul;
    const NAME: &str = "consul_acl_binding_rule";
    const IMPORT_ID: &str =
        "The id, or `AUTH_METHOD:BIND_NAME` or the description if only one rule has it";
    const LIST: Option<List<Self>> = Some(|consul| {
        BINDING_RULES.list(consul.into())?.iter().map(|it| Ok(Self::from_api(it)?)).collect()
    });

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(self.updated_from(&BINDING_RULES.create_for(
            &self,
            Route::new(cx.client, &self.scope),
            cx,
        )?)?)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let answer = BINDING_RULES.refresh(Route::new(cx.client, &self.scope), &self.id)?;
        Ok(answer.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.as_held(&prior.update_to(&self, &self.to_api(), Route::new(cx.client, &self.scope))?)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.remove(Route::new(cx.client, &self.scope))
    }

    fn recover(self, clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let route = Route::new(cx.client, &self.scope);
        let found = BINDING_RULES.created_since(Since::from_clue(clue), route, &self.to_api())?;
        Ok(found.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named("binding rule", &[&self.id], &holding::place(consul, self.scope.target()))
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (scope, answer) = BINDING_RULES.import(cx.client, id)?;
        Ok(Self { scope, ..Self::from_api(&answer)? })
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&self.id)
    }

    fn display_name(&self) -> String {
        format!("{}:{}", self.auth_method, self.bind_name)
    }
}
