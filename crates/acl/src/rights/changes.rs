//! The rights that the steps of a plan give and take.

use anyhow::Result;
use palisade_access::Secrets;
use palisade_access::review::{Change, Forecast, Review};
use palisade_consul::acl::{
    AUTH_METHODS, BINDING_RULES, BindingRule, POLICIES, Policy, ROLES, Role, Route, TOKENS, Token,
    TokenLocality,
};
use palisade_consul::rights::{Estate, PolicyRules};
use palisade_model::Model;

use crate::live::{Live, Snapshot};
use crate::plan::{Action, Step};

/// `route` leads to the primary, from which the rules that matter are read.
pub fn of(live: &Live, steps: &[Step], route: Route) -> Result<Review> {
    if steps.is_empty() {
        return Ok(Review::default());
    }
    let mut before = estate(live, route)?;
    let mut after = after_steps(&before, live, steps)?;
    let holders = before.changed_holders(&after);
    let mut unread = before.unread_policies(&holders);
    unread.extend(after.unread_policies(&holders));
    if !unread.is_empty() {
        before.read_rules(route, &unread)?;
        after = after_steps(&before, live, steps)?;
    }
    let gap = before.gap.clone();
    let (causes, unproved) = Default::default();
    let forecast = Forecast { before, after, alternative: None, causes, unproved };
    let mut review = Review::of_forecast(&forecast, Secrets::Hidden);
    if let Some(gap) = gap {
        review.lacks(format!("Not every holder of rights is known: {gap}."));
    }
    let is_about_logins = |step: &&Step| {
        let is_inert = |field: &str| matches!(field, "description" | "display_name");
        *step.kind == AUTH_METHODS
            && step.action == Action::Update
            && !step.details.iter().all(|it| is_inert(&it.field))
    };
    for step in steps.iter().filter(is_about_logins) {
        let cause = "it may change who can log in, which is not modelled";
        review.changes.push(Change::unknown(&step.title(), cause));
    }
    review.changes.sort();
    Ok(review)
}

fn estate(live: &Live, route: Route) -> Result<Estate> {
    let mut estate = Estate::default();
    estate.now = live.now;
    for policy in &live.primary.policies {
        if live.primary.unread_policies.contains(&policy.id) {
            estate.put_policy_with(&policy.id, policy, PolicyRules::Unread);
        } else {
            estate.put_policy(&policy.id, policy);
        }
    }
    for role in &live.primary.roles {
        estate.put_role(&role.id, role);
    }
    estate.read_settings(route, live.primary.is_enterprise)?;
    add_holders(&mut estate, &live.primary, |_| true);
    for secondary in &live.secondaries {
        match &secondary.snapshot {
            Ok(snapshot) => add_holders(&mut estate, snapshot, |token| token.local),
            Err(_) => estate.gap = Some(format!("{} was not read", secondary.name)),
        }
    }
    Ok(estate)
}

fn add_holders(estate: &mut Estate, snapshot: &Snapshot, is_own: fn(&Token) -> bool) {
    for live in snapshot.tokens.iter().filter(|it| is_own(&it.token)) {
        let key = Estate::token_key(&live.token, &snapshot.name);
        estate.put_token(&key, &live.token, Some(&snapshot.name));
        if live.is_legacy {
            estate.put_legacy_rules(&key, None);
        }
    }
    for rule in &snapshot.binding_rules {
        estate.put_binding(
            &rule.id,
            rule,
            login_home(Some(snapshot), &rule.auth_method, &snapshot.name),
        );
    }
}

/// The one datacenter in which the logins of an auth method are valid, unless they are global.
fn login_home<'a>(
    snapshot: Option<&Snapshot>,
    method: &str,
    datacenter: &'a str,
) -> Option<&'a str> {
    let mut methods = snapshot.into_iter().flat_map(|it| &it.auth_methods);
    let is_global = methods.any(|it| {
        it.name.eq_ignore_ascii_case(method) && it.token_locality == TokenLocality::Global
    });
    if is_global { None } else { Some(datacenter) }
}

/// The estate once the steps are applied. A token that gets a new secret counts as the same holder.
fn after_steps(before: &Estate, live: &Live, steps: &[Step]) -> Result<Estate> {
    let mut after = before.clone();
    for (number, step) in steps.iter().enumerate() {
        let datacenter = step.datacenter.as_deref().unwrap_or(&live.primary.name);
        let key = if step.id.is_empty() {
            format!("number {} of the plan", number + 1)
        } else if *step.kind == TOKENS {
            let token = Token {
                accessor_id: step.id.clone(),
                local: step.datacenter.is_some(),
                ..Token::default()
            };
            Estate::token_key(&token, datacenter)
        } else {
            step.id.clone()
        };
        let snapshot = live.managed().find(|it| it.name == datacenter);
        match (step.action, step.kind) {
            (Action::Delete, &POLICIES) => after.policies.remove(&key),
            (Action::Delete, &ROLES) => after.roles.remove(&key),
            (Action::Delete, &TOKENS) => _ = after.tokens.remove(&key),
            (Action::Delete, &BINDING_RULES) => _ = after.bindings.remove(&key),
            (Action::Delete, _) => remove_logins(&mut after, snapshot, &step.id),
            (_, &POLICIES) => after.put_policy(&key, &Policy::from_api(&step.body)?),
            (_, &ROLES) => after.put_role(&key, &Role::from_api(&step.body)?),
            (_, &TOKENS) => after.put_token(&key, &Token::from_api(&step.body)?, Some(datacenter)),
            (_, &BINDING_RULES) => {
                let rule = BindingRule::from_api(&step.body)?;
                after.put_binding(&key, &rule, login_home(snapshot, &rule.auth_method, datacenter));
            }
            _ => {}
        }
    }
    Ok(after)
}

/// An auth method takes its binding rules and its tokens with it.
fn remove_logins(estate: &mut Estate, snapshot: Option<&Snapshot>, method: &str) {
    let Some(snapshot) = snapshot else { return };
    for rule in
        snapshot.binding_rules.iter().filter(|it| it.auth_method.eq_ignore_ascii_case(method))
    {
        estate.bindings.remove(&rule.id);
    }
    for live in snapshot.tokens.iter().filter(|it| it.auth_method.eq_ignore_ascii_case(method)) {
        estate.tokens.remove(&Estate::token_key(&live.token, &snapshot.name));
    }
}
