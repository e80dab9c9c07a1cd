//! Reading an estate from Consul. It takes `acl = "read"`, and no token's secret.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use palisade_model::{Json, Model, text_of};

use super::{Edition, Estate, Key, MixedIdentity, PolicyRules};
use crate::access::Action;
use crate::acl::{
    AUTH_METHODS, BINDING_RULES, BindingRule, Identities, POLICIES, Policy, ROLES, Replication,
    Role, Route, TOKENS, Token,
};
use crate::{Consul, parallel};

/// Where the holders of an estate are looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only the holders that are valid in the client's datacenter.
    OneDatacenter,
    Federation,
}

impl Estate {
    /// The whole federation, with the rules of every policy.
    pub fn read(consul: &Consul) -> Result<Self> {
        let mut estate = Self::list(consul, Extent::Federation)?;
        let all = estate.policies.iter().map(|(key, _)| key.clone()).collect();
        estate.read_rules(consul.into(), &all)?;
        Ok(estate)
    }

    /// Everything but the rules of policies, which take a request each.
    pub fn list(consul: &Consul, extent: Extent) -> Result<Self> {
        let (route, here) = (Route::from(consul), consul.datacenter("")?);
        let primary = Some(consul.primary_datacenter()?).filter(|it| !it.is_empty());
        let primary = primary.unwrap_or_else(|| here.clone());
        let mut estate = Self { now: jiff::Timestamp::now(), ..Self::default() };
        let is_enterprise = estate.list_policies_and_roles(route)?;
        estate.read_settings(route, is_enterprise)?;

        // A secondary that does not replicate tokens has none, and lists those of the primary.
        let has_own_tokens = |name: &str| -> Result<bool> {
            let replication = Replication::read(route.in_datacenter(name))?;
            Ok(name == primary || replication.copies_tokens)
        };
        let source = if here == primary || has_own_tokens(&here)? { &here } else { &primary };
        if *source != here {
            has_own_tokens(source).with_context(|| {
                format!("only {source} has the tokens, and it cannot be reached")
            })?;
        }
        estate.list_tokens(route.in_datacenter(source), source, |_| true)?;
        estate.list_bindings(route.in_datacenter(source), source)?;
        let others = match extent {
            Extent::OneDatacenter => vec![primary.clone()],
            Extent::Federation => route.datacenters()?,
        };
        for name in others.iter().filter(|it| *it != source) {
            let outcome = match has_own_tokens(name) {
                Ok(true) => estate.list_local_holders(route.in_datacenter(name), name),
                Ok(false) => Ok(()),
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                estate.gap = Some(format!("{name} was not read: {error:#}"));
            }
        }
        Ok(estate)
    }

    /// Reads the rules of those among `policies` that are unread.
    pub fn read_rules(&mut self, route: Route, policies: &BTreeSet<Key>) -> Result<()> {
        let is_unread =
            |key: &&Key| self.policies.get(key).is_some_and(|it| it.rules == PolicyRules::Unread);
        let unread: Vec<_> = policies.iter().filter(is_unread).collect();
        let read = parallel::map(&unread, |id| {
            let Some(answer) = POLICIES.read_copy(route, id)? else { return Ok(None) };
            let policy = Policy::from_api(&answer)?;
            let rules = PolicyRules::parse(&policy.name, &policy.rules);
            Ok(Some((Policy { rules: String::new(), ..policy }, rules)))
        })?;
        for (id, found) in unread.into_iter().zip(read) {
            match found {
                Some((policy, rules)) => self.put_policy_with(id, &policy, rules),
                None => self.policies.remove(id),
            }
        }
        Ok(())
    }

    /// Asks for what the objects alone do not tell: the default policy, templates and the edition.
    pub fn read_settings(&mut self, route: Route, is_enterprise: bool) -> Result<()> {
        let answer = route.get("/v1/status/leader").send()?;
        // Since 1.9 every answer has the default policy in a header. Before that, only
        // `/v1/agent/self` gives it.
        if let Some(policy) = answer.header("x-consul-default-acl-policy") {
            self.default_policy = Some(Action::parse(policy));
            let is_1_16_or_later = route.get("/v1/agent/version").send().is_ok();
            self.mixed_identity = is_1_16_or_later.then_some(MixedIdentity::Limited);
        } else {
            let agent: Json = route.get("/v1/agent/self").fetch().unwrap_or_default();
            self.default_policy =
                agent["DebugConfig"]["ACLDefaultPolicy"].as_str().map(Action::parse);
            self.mixed_identity = Some(MixedIdentity::Unlimited);
        }
        self.read_edition(route, is_enterprise)?;
        self.read_templates(route);
        Ok(())
    }

    /// Returns whether the server is Consul Enterprise.
    fn list_policies_and_roles(&mut self, route: Route) -> Result<bool> {
        let mut is_enterprise = false;
        POLICIES.visit(route, |stub| {
            is_enterprise |= stub.get("Namespace").is_some();
            let policy = Policy::from_api(&stub)?;
            self.put_policy_with(&policy.id, &policy, PolicyRules::Unread);
            Ok(())
        })?;
        ROLES.visit(route, |role| {
            let role = Role::from_api(&role)?;
            self.put_role(&role.id, &role);
            Ok(())
        })?;
        Ok(is_enterprise)
    }

    fn read_edition(&mut self, route: Route, is_enterprise: bool) -> Result<()> {
        if !is_enterprise {
            self.edition = Edition::Community;
            return Ok(());
        }
        let tenancy = route.consul.tenancy(route.target())?;
        let name = &tenancy.namespace;
        match route.get("/v1/namespace").segment(name).fetch::<Json>() {
            Ok(namespace) => {
                let links = |kind: &str| {
                    let links = namespace["ACLs"][kind].as_array().into_iter().flatten();
                    links.map(|link| text_of(link, "ID").to_owned()).collect()
                };
                let (policies, roles) = (links("PolicyDefaults"), links("RoleDefaults"));
                self.namespace_defaults = self.links(&policies, &roles, &Identities::default());
            }
            Err(_) => {
                let what = "the namespace's default policies and roles, which were not read";
                self.namespace_defaults.unknown.insert(what.into());
            }
        }
        self.gap = Some(format!("tokens outside the namespace {name} were not read"));
        self.edition = Edition::Enterprise(tenancy);
        Ok(())
    }

    fn list_local_holders(&mut self, route: Route, datacenter: &str) -> Result<()> {
        self.list_tokens(route, datacenter, |token| token.local)?;
        self.list_bindings(route, datacenter)
    }

    fn list_tokens(
        &mut self,
        route: Route,
        datacenter: &str,
        wanted: fn(&Token) -> bool,
    ) -> Result<()> {
        TOKENS.visit(route, |stub| {
            let token = Token::from_api(&stub)?;
            if !wanted(&token) {
                return Ok(());
            }
            let key = Self::token_key(&token, datacenter);
            self.put_token(&key, &token, Some(datacenter));
            if let Some(method) = stub["AuthMethod"].as_str() {
                self.login_methods.insert(key.clone(), method.into());
            }
            if stub["Legacy"] == true {
                let whole = TOKENS.read_copy(route, &token.accessor_id)?;
                self.put_legacy_rules(&key, whole.as_ref().map(|it| text_of(it, "Rules")));
            }
            Ok(())
        })
    }

    fn list_bindings(&mut self, route: Route, datacenter: &str) -> Result<()> {
        let mut global = BTreeSet::new();
        AUTH_METHODS.visit(route, |stub| {
            let name = AUTH_METHODS.id_of(&stub);
            // Older lists leave the locality out.
            let method = AUTH_METHODS.read_copy(route, name)?;
            if method.is_some_and(|it| it["TokenLocality"] == "global") {
                global.insert(name.to_lowercase());
            }
            Ok(())
        })?;
        BINDING_RULES
            .visit(route, |rule| {
                let rule = BindingRule::from_api(&rule)?;
                let is_local = !global.contains(&rule.auth_method.to_lowercase());
                self.put_binding(&rule.id, &rule, is_local.then_some(datacenter));
                Ok(())
            })
            .context("cannot list the binding rules")
    }

    /// Reads the text of the policy templates. Servers before 1.17 have none, and Palisade's own
    /// copies are used for any that cannot be read.
    fn read_templates(&mut self, route: Route) {
        let listed = route.get("/v1/acl/templated-policies").fetch::<BTreeMap<String, Json>>();
        for (name, template) in listed.unwrap_or_default() {
            if let Some(text) = template["Template"].as_str() {
                self.templates.insert(name, text.into());
            }
        }
    }
}
