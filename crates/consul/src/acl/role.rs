use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Field, Json, Model, field, format, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::guard::Stored;
use super::{Collection, Identities, ROLES, Route, links, names};
use crate::unconfirmed::Since;
use crate::{Consul, Scope, holding};

/// An ACL role: a named set of policies and identities that tokens link to.
///
/// To attach policies with `consul_acl_role_policy_attachment`, give the role
/// `lifecycle { ignore_changes = [policies] }`: it cannot tell an attachment from drift.
#[derive(Clone, Debug, Default, Model)]
#[model(pascal_case)]
#[access(modelled(name, policies, identities, scope), inert(description))]
pub struct Role {
    /// The UUID that Consul gives the role. It stays the same over a rename.
    #[field(computed, identity, api = "ID")]
    pub id: String,
    /// The unique name by which tokens and binding rules refer to the role.
    #[field(required, format = names::role)]
    pub name: String,
    /// A note on what the role is for. It has no effect on rights.
    pub description: String,
    /// The ids or names of the policies whose rules every token with this role gains.
    #[field(codec = links::BY_ID_OR_NAME, format = format::any_case, refers_to = "consul_acl_policy.id")]
    pub policies: BTreeSet<String>,
    #[field(flatten, with = service_identities_as_sets)]
    pub identities: Identities,
    #[field(flatten, identity)]
    pub scope: Scope,
}

/// Upstream's schema has sets for a role's service identities, but lists for a token's.
pub(super) fn service_identities_as_sets(field: &mut Field) {
    if field.name != "service_identities" {
        return;
    }
    let block = field.set().ty.object_mut();
    if let Some(datacenters) = block.and_then(|it| it.field_mut("datacenters")) {
        datacenters.set();
    }
}

impl Role {
    /// Reads Consul's answer. A policy stays written as `self` writes it, by name or by id, and a
    /// new one is written by its id.
    fn respelled(&self, answer: &Json) -> Result<Self> {
        let spelling = |link: &Json| {
            let known = self
                .policies
                .iter()
                .filter(|it| links::points_to(link, it))
                .cloned()
                .collect::<Vec<_>>();
            if known.is_empty() { vec![text_of(link, "ID").to_owned()] } else { known }
        };
        let fresh = self.updated_from(answer)?;
        let policies = links::of(answer, "Policies").iter().flat_map(spelling).collect();
        Ok(Self {
            policies,
            identities: fresh.identities.clone().spelled_as(&self.identities),
            ..fresh
        })
    }

    fn with_answer(&self, answer: &Json, cx: &mut Context<Consul>) -> Result<Self> {
        links::remember(answer, cx.private());
        self.respelled(answer)
    }
}

impl Stored for Role {
    fn collection(&self) -> &'static Collection {
        &ROLES
    }

    fn key(&self) -> &str {
        &self.id
    }

    fn as_held(&self, answer: &Json) -> Result<Self> {
        self.respelled(answer)
    }
}

impl Resource for Role {
    type Client = Consul;
    const NAME: &str = "consul_acl_role";
    const IMPORT_ID: &str = "The name or the id";
    const LIST: Option<List<Self>> = Some(|consul| {
        let roles = ROLES.list(consul.into())?;
        roles
            .iter()
            .filter(|it| !names::is_reserved(it))
            .map(|it| Self::default().respelled(it))
            .collect()
    });

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer = ROLES.create_for(&self, Route::new(cx.client, &self.scope), cx)?;
        self.with_answer(&answer, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let answer = ROLES.refresh(Route::new(cx.client, &self.scope), &self.id)?;
        answer.map(|answer| self.with_answer(&answer, cx)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let route = Route::new(cx.client, &self.scope);
        let answer = links::update(route, &prior, &self, cx.private())?;
        let policies =
            links::own_share(links::of(&answer, "Policies"), &self.policies, &prior.policies);
        Ok(Self { policies, ..self.with_answer(&answer, cx)? })
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.remove(Route::new(cx.client, &self.scope))
    }

    fn recover(self, clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let route = Route::new(cx.client, &self.scope);
        let found = ROLES.created_since(Since::from_clue(clue), route, &self.to_api())?;
        found.map(|answer| self.with_answer(&answer, cx)).transpose()
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "role",
            &[&self.name, &self.id],
            &holding::place(consul, self.scope.target()),
        )
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (scope, answer) = ROLES.import(cx.client, id)?;
        Self { scope, ..Self::default() }.respelled(&answer)
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&self.id)
    }

    fn display_name(&self) -> String {
        self.name.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        let known =
            plan.private().get("Policies").and_then(Json::as_array).cloned().unwrap_or_default();
        let ids = |policies: &BTreeSet<String>| -> BTreeSet<String> {
            let id = |it: &String| {
                known
                    .iter()
                    .find(|link| links::points_to(link, it))
                    .map_or(it.as_str(), |link| text_of(link, "ID"))
                    .to_owned()
            };
            policies.iter().map(id).collect()
        };
        if plan.known(field!(self.policies)) && ids(&self.policies) == ids(&prior.policies) {
            plan.keep(field!(self.policies));
        }
        Ok(())
    }
}
