use std::collections::BTreeSet;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use blake2::{Blake2b, Digest, digest::consts::U32};
use palisade_model::{Check, Json, Model, field, text_of};
use palisade_plugin::{Context, List, Private, Resource};
use palisade_rules::Severity;

use super::guard::Stored;
use super::{Collection, POLICIES, Route, names};
use crate::unconfirmed::Since;
use crate::{Consul, Scope, holding};

/// A key in private state.
const HASH: &str = "hash";

/// An ACL policy: a named set of rules.
///
/// The rules are checked at plan. What Consul would refuse is an error, and what it would silently
/// ignore, such as `key_prefx`, is a warning. A change of layout, order or comments is no change.
#[derive(Clone, Debug, Default, Model)]
#[model(pascal_case)]
#[access(modelled(name, rules, datacenters, scope), inert(description))]
pub struct Policy {
    /// The UUID that Consul gives the policy. It stays the same over a rename.
    #[field(computed, identity, api = "ID")]
    pub id: String,
    /// The unique name by which tokens and roles refer to the policy.
    #[field(required, format = names::policy)]
    pub name: String,
    /// A note on what the policy is for. It has no effect on rights.
    pub description: String,
    /// What the policy allows and denies, in Consul's rule language, as HCL or JSON. A change
    /// applies to every token and role that has the policy.
    #[field(required, format = rules)]
    pub rules: String,
    /// Where the policy applies. The default is everywhere.
    pub datacenters: BTreeSet<String>,
    #[field(flatten, identity)]
    pub scope: Scope,
}

fn rules(text: &str) -> Result<String, String> {
    let parsed = palisade_rules::parse(text);
    match parsed.findings.iter().find(|finding| finding.severity == Severity::Refused) {
        Some(refusal) => Err(format!("would be refused by Consul, at {refusal}")),
        None => Ok(parsed.rules.to_string()),
    }
}

impl Policy {
    /// Whether a listed policy has exactly `rules`. A list leaves the rules out, so this compares
    /// Consul's hash of the policy.
    pub fn stub_has_rules(stub: &Json, rules: &str) -> bool {
        let datacenters = stub
            .get("Datacenters")
            .and_then(Json::as_array)
            .into_iter()
            .flatten()
            .filter_map(Json::as_str);
        let parts = [text_of(stub, "Name"), text_of(stub, "Description"), rules]
            .into_iter()
            .chain(datacenters);
        let hash = parts.fold(Blake2b::<U32>::new(), Digest::chain_update).finalize();
        BASE64_STANDARD.encode(hash) == text_of(stub, "Hash")
    }

    /// A refresh tells by the hash in a list that the rules are unchanged. Where that hash cannot
    /// be computed from the state, as on a server that computes it differently, private state keeps
    /// it.
    fn with_answer(&self, answer: &Json, cx: &mut Context<Consul>) -> Result<Self> {
        if Self::stub_has_rules(answer, &self.rules) {
            cx.private().remove(HASH);
        } else {
            cx.private().insert(HASH.into(), text_of(answer, "Hash").into());
        }
        Ok(self.updated_from(answer)?)
    }
}

impl Stored for Policy {
    fn collection(&self) -> &'static Collection {
        &POLICIES
    }

    fn key(&self) -> &str {
        &self.id
    }

    fn as_held(&self, answer: &Json) -> Result<Self> {
        Ok(self.updated_from(answer)?)
    }
}

impl Resource for Policy {
    type Client = Consul;
    const NAME: &str = "consul_acl_policy";
    const IMPORT_ID: &str = "The name or the id";
    const LIST: Option<List<Self>> = Some(|consul| POLICIES.list_whole(consul));

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer = POLICIES.create_for(&self, Route::new(cx.client, &self.scope), cx)?;
        self.with_answer(&answer, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let route = Route::new(cx.client, &self.scope);
        let stored_hash = cx.private().get(HASH).cloned();
        let add_unchanged_rules = |mut stub: Json| {
            let is_unchanged = stored_hash.as_ref().is_some_and(|it| stub.get("Hash") == Some(it))
                || Self::stub_has_rules(&stub, &self.rules);
            stub.as_object_mut()?.insert("Rules".into(), self.rules.as_str().into());
            is_unchanged.then_some(stub)
        };
        let answer = POLICIES.refresh_from_stub(route, &self.id, add_unchanged_rules)?;
        answer.map(|answer| self.with_answer(&answer, cx)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer = prior.update_to(&self, &self.to_api(), Route::new(cx.client, &self.scope))?;
        self.with_answer(&answer, cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.remove(Route::new(cx.client, &self.scope))
    }

    fn recover(self, clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let route = Route::new(cx.client, &self.scope);
        let found = POLICIES.created_since(Since::from_clue(clue), route, &self.to_api())?;
        found.map(|answer| self.with_answer(&answer, cx)).transpose()
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "policy",
            &[&self.name, &self.id],
            &holding::place(consul, self.scope.target()),
        )
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (scope, answer) = POLICIES.import(cx.client, id)?;
        Ok(Self { scope, ..Self::from_api(&answer)? })
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&self.id)
    }

    fn display_name(&self) -> String {
        self.name.clone()
    }

    fn validate(&self, check: &mut Check) {
        let findings = palisade_rules::parse(&self.rules).findings;
        for finding in findings.iter().filter(|finding| finding.severity != Severity::Refused) {
            check.warn(
                field!(self.rules),
                format!(
                    "Policy {:?} has a rule that does not do what it says. At {finding}",
                    self.name
                ),
            );
        }
    }
}
