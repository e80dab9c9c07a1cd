//! Whether one holder has one right, and why.

use std::collections::BTreeSet;
use std::fmt;

use palisade_access::{Outcome, Requests};
use palisade_rules::{Cited, Label, Merged, Resource, Right, Ruling, Scope};
use serde::Serialize;

use super::holding::{Holding, Source};
use super::{Edition, Estate, Holder, Key};
use crate::access::Action;
use crate::placement::DEFAULT;

pub struct Decision {
    /// All requests or none if the outcome is certain. Otherwise it depends on doubts.
    pub allowed: Requests,
    pub basis: Basis,
    /// The other rules that cover the name, the most specific first.
    pub outranked: Vec<Citation>,
    /// What is not known, and could change the outcome.
    pub doubts: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Basis {
    Rule(Citation),
    /// No rule covers the name. `None` if the default policy is not known.
    DefaultPolicy(Option<Action>),
    /// No rule covers `acl`, which no default policy allows.
    NoAclRule,
    Expired(jiff::Timestamp),
    /// It is valid only in this other datacenter.
    LocalTo(String),
    NoSuchHolder,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Citation {
    pub rule: String,
    /// The way from the holder to the rule, such as `role "deploy"`, then `policy "app"`.
    pub held_through: Vec<String>,
    /// It is a service rule that decides on intentions without naming them.
    #[serde(skip)]
    pub is_implied: bool,
    #[serde(skip)]
    pub objects: BTreeSet<Key>,
}

impl Decision {
    pub fn outcome(&self) -> Outcome {
        if self.allowed == Requests::all() {
            Outcome::Allowed
        } else if self.allowed == Requests::none() {
            Outcome::Denied
        } else {
            Outcome::Unknown
        }
    }

    fn on(basis: Basis, allowed: Requests) -> Self {
        Self { allowed, basis, outranked: Vec::new(), doubts: Vec::new() }
    }

    /// Makes the decision uncertain: the unknown rules that `what` describes may outrank the
    /// deciding rule, and then allow or deny.
    fn put_in_doubt(&mut self, what: &str) {
        let known = match &self.basis {
            Basis::Rule(citation) => &citation.rule,
            _ => "the default policy",
        };
        let decide = Requests::unread(format!("{what}, outrank {known}"));
        self.allowed = decide.choose(&Requests::unread(format!("{what}, allow it")), &self.allowed);
        self.doubts.push(what.into());
    }
}

impl Estate {
    /// `None` stands for a datacenter that no rule names.
    pub fn decide(&self, holder: &Holder, right: &Right, datacenter: Option<&str>) -> Decision {
        self.decide_on(holder, self.holding(holder, &right.name).as_ref(), right, datacenter)
    }

    /// [`Self::decide`], for many questions about one holder. It uses the `holding` that the caller
    /// has collected, except for a login whose rules depend on the name that is asked about.
    pub(super) fn decide_reusing(
        &self,
        holder: &Holder,
        holding: Option<&Holding>,
        right: &Right,
        datacenter: Option<&str>,
    ) -> Decision {
        if holder.identity_globs().is_empty() {
            self.decide_on(holder, holding, right, datacenter)
        } else {
            self.decide(holder, right, datacenter)
        }
    }

    /// Decides by `holding`, which must be the holding of `holder`.
    pub(super) fn decide_on(
        &self,
        holder: &Holder,
        holding: Option<&Holding>,
        right: &Right,
        datacenter: Option<&str>,
    ) -> Decision {
        let Some(holding) = holding else {
            return Decision::on(Basis::NoSuchHolder, Requests::none());
        };
        if let Some(time) = holding.expired {
            return Decision::on(Basis::Expired(time), Requests::none());
        }
        if let Some(home) = self.home(holder)
            && Some(home) != datacenter
        {
            return Decision::on(Basis::LocalTo(home.into()), Requests::none());
        }
        let sources: Vec<_> =
            holding.sources.iter().filter(|it| it.applies_in(datacenter)).collect();
        let mut decision = self.by_rules(&sources, right);
        for what in holding.unknown.keys() {
            decision.put_in_doubt(what);
        }
        decision
    }

    fn by_rules(&self, sources: &[&Source], right: &Right) -> Decision {
        let policies: Vec<_> = sources.iter().map(|it| it.rules.as_ref()).collect();
        let ruling_in = |scope: &Scope| Merged { policies: &policies, scope }.ruling(right);
        let cite = |cited: &Cited| {
            let chain = sources.get(cited.policy).map(|it| it.chain.clone()).unwrap_or_default();
            Citation {
                rule: cited.to_string(),
                held_through: chain.steps,
                is_implied: cited.implies(right),
                objects: chain.objects,
            }
        };
        let by_ruling = |ruling: &Ruling| Decision {
            outranked: ruling.outranked.iter().map(cite).collect(),
            ..Decision::on(Basis::Rule(cite(&ruling.decisive)), Requests::when(ruling.allows))
        };

        let scopes: BTreeSet<_> = policies.iter().flat_map(|it| it.inner_scopes()).collect();
        let inner: Vec<_> =
            scopes.into_iter().filter(|it| self.may_apply(it)).filter_map(ruling_in).collect();
        let outer = ruling_in(&Scope::default());
        let is_enterprise = matches!(self.edition, Edition::Enterprise(_));
        let mut decision = match (&outer, inner.first()) {
            (Some(ruling), _) => by_ruling(ruling),
            (None, Some(ruling)) if is_enterprise => by_ruling(ruling),
            (None, _) => self.by_default(right),
        };
        // How Enterprise ranks rules in different `namespace` and `partition` blocks is not
        // modelled. So the outcome is certain only if they all agree.
        let undisputed = decision.allowed.clone();
        for ruling in inner.iter().filter(|it| Requests::when(it.allows) != undisputed) {
            let doubt = format!("{} prevails, as it may in Consul Enterprise", ruling.decisive);
            let verdict = Requests::when(ruling.allows);
            decision.allowed = Requests::doubt(&doubt).choose(&verdict, &decision.allowed);
            decision.doubts.push(format!("whether {doubt}"));
        }
        decision
    }

    pub(super) fn by_default(&self, right: &Right) -> Decision {
        if right.resource == Resource::Acl {
            return Decision::on(Basis::NoAclRule, Requests::none());
        }
        let basis = Basis::DefaultPolicy(self.default_policy);
        match self.default_policy {
            Some(action) => Decision::on(basis, Requests::when(action == Action::Allow)),
            None => Decision {
                doubts: vec!["the default policy; give --default-policy".into()],
                ..Decision::on(basis, Requests::unread("the default ACL policy is allow"))
            },
        }
    }

    fn may_apply(&self, scope: &Scope) -> bool {
        let covers =
            |label: &Option<Label>, name: &str| label.as_ref().is_none_or(|it| it.covers(name));
        match &self.edition {
            Edition::Community => false,
            Edition::Enterprise(home) => {
                covers(&scope.namespace, &home.namespace)
                    && covers(&scope.partition, &home.partition)
            }
            Edition::Unknown => {
                covers(&scope.namespace, DEFAULT) && covers(&scope.partition, DEFAULT)
            }
        }
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, from {}", self.rule, self.held_through.join(" > "))
    }
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(citation) => citation.fmt(f),
            Self::DefaultPolicy(policy) => {
                let policy = match policy {
                    Some(Action::Allow) => "is allow",
                    Some(Action::Deny) => "is deny",
                    None => "is not known",
                };
                write!(f, "no rule covers it, and the default policy {policy}")
            }
            Self::NoAclRule => f.write_str("no rule covers it, and no default policy allows `acl`"),
            Self::Expired(time) => write!(f, "the token expired at {time}"),
            Self::LocalTo(home) => write!(f, "it is valid only in {home}"),
            Self::NoSuchHolder => f.write_str("it does not exist"),
        }
    }
}
