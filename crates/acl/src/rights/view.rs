//! The ACLs that a question is asked of: a server's, or those of files.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use palisade_consul::access::Action;
use palisade_consul::acl::{Token, TokenLocality, names};
use palisade_consul::rights::{Edition, Estate, Extent, Found, Holder};
use palisade_consul::{ConnectionFlags, Consul, Scope, Tenancy};
use palisade_output::warn;
use palisade_rules::Right;

use crate::desired::{Desired, present};
use crate::files::{self, Secrets};
use crate::problem::Problems;

#[derive(Args)]
pub struct Source {
    /// Ask these YAML files, or folders of them, in place of a server
    #[arg(long, value_name = "PATH")]
    files: Vec<PathBuf>,
    /// What Consul does where no rule matches [default: as the agent says; with --files, deny]
    #[arg(long, value_name = "POLICY")]
    default_policy: Option<DefaultPolicy>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum DefaultPolicy {
    Allow,
    Deny,
}

pub struct View {
    pub estate: Estate,
    /// `None` for files, unless a flag names one.
    pub datacenter: Option<String>,
    /// Files do not say what the default policy is.
    pub assumes_deny: bool,
    pub server: Option<Consul>,
}

impl Source {
    /// `None` for files.
    pub fn server(&self) -> Result<Option<Consul>> {
        if !self.files.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.connection.connect()?))
    }

    /// Reads the ACLs. From a server, policies come without their rules; see
    /// [`View::read_rules_of`].
    pub fn open(&self) -> Result<View> {
        let server = self.server()?;
        let (mut estate, datacenter) = match &server {
            Some(consul) => {
                (Estate::list(consul, Extent::OneDatacenter)?, Some(consul.datacenter("")?))
            }
            None => (self.read_files()?, self.connection.datacenter.clone()),
        };
        let assumes_deny = server.is_none() && self.default_policy.is_none();
        estate.default_policy = match self.default_policy {
            Some(DefaultPolicy::Allow) => Some(Action::Allow),
            Some(DefaultPolicy::Deny) => Some(Action::Deny),
            None if assumes_deny => Some(Action::Deny),
            None => estate.default_policy,
        };
        Ok(View { estate, datacenter, assumes_deny, server })
    }

    fn read_files(&self) -> Result<Estate> {
        let (mut desired, mut problems) = (Desired::default(), Problems::default());
        files::load(&self.files, Secrets::IfAvailable, &mut desired, &mut problems)?;
        files::check::duplicates(&desired, &mut problems);
        for warning in problems.finish()? {
            warn(warning);
        }

        let (mut estate, scope) = (Estate::default(), self.connection.scope());
        estate.now = jiff::Timestamp::now();
        if scope != Scope::default() {
            estate.edition = Edition::Enterprise(Tenancy::new(&scope));
        }
        for policy in present(&desired.policies) {
            estate.put_policy(
                &format!("policy {}", policy.object.name.to_lowercase()),
                &policy.object,
            );
        }
        for role in present(&desired.roles) {
            estate.put_role(&format!("role {}", role.object.name.to_lowercase()), &role.object);
        }
        let anonymous = Token { accessor_id: names::ANONYMOUS_TOKEN.into(), ..Token::default() };
        estate.put_token(names::ANONYMOUS_TOKEN, &anonymous, None);
        for (number, declared) in present(&desired.tokens).enumerate() {
            let token = &declared.object.token;
            let home = declared.datacenter.as_deref().or(self.connection.datacenter.as_deref());
            let key = match token.accessor_id.as_str() {
                "" => format!("{} at {}", number + 1, declared.place),
                _ => Estate::token_key(token, home.unwrap_or_default()),
            };
            estate.put_token(&key, token, home);
        }
        for (number, rule) in present(&desired.binding_rules).enumerate() {
            let is_global = present(&desired.auth_methods).map(|it| &it.object.method).any(|it| {
                it.name.eq_ignore_ascii_case(&rule.object.rule.auth_method)
                    && it.token_locality == TokenLocality::Global
            });
            let home = if is_global { None } else { rule.datacenter.as_deref() };
            estate.put_binding(&format!("binding rule {number}"), &rule.object.rule, home);
        }
        Ok(estate)
    }
}

impl View {
    pub fn read_rules_of(&mut self, holders: &[Holder]) -> Result<()> {
        let Some(consul) = &self.server else { return Ok(()) };
        let unread = self.estate.unread_policies(holders);
        self.estate.read_rules(consul.into(), &unread)
    }

    /// The decision in the view's datacenter. If the view has none, this is the most open decision
    /// of all datacenters, and names its datacenter only if another one decides differently.
    pub fn decide(&self, holder: &Holder, right: &Right) -> Found {
        let here = || Found {
            decision: self.estate.decide(holder, right, self.datacenter.as_deref()),
            right: right.clone(),
            datacenter: self.datacenter.clone(),
        };
        if self.datacenter.is_some() {
            return here();
        }
        let mut all = self.estate.decide_everywhere(holder, right).into_iter();
        let Some(mut first) = all.next() else { return here() };
        let outcome = first.decision.outcome();
        let is_uniform = all.all(|it| it.decision.outcome() == outcome);
        first.datacenter = match first.datacenter {
            _ if is_uniform && self.estate.home(holder).is_none() => None,
            None => Some(ELSEWHERE.into()),
            named => named,
        };
        first
    }
}

const ELSEWHERE: &str = "the datacenters that its rules do not name";
