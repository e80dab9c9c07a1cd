//! Which seen calls need a grant under default deny, and which must not get one.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{CallReport, IdleGrant, Located, Observable, Observed, Traffic, chains, may_hold_any};
use crate::guardrails::{Guardrail, Roster};
use crate::{Outcome, Requests};

#[derive(Default, Serialize)]
pub struct Advice {
    /// The calls that the written grants keep working.
    pub granted: Vec<CallReport>,
    pub already_granted: usize,
    /// The calls that may pass today, and get no grant.
    pub set_aside: Vec<CallReport>,
    /// The attempts that were refused, or that today's policy refuses.
    pub refused: Vec<CallReport>,
    /// The upstreams that are declared, were never seen, and get no grant.
    pub declared: Vec<CallReport>,
    pub not_judged: Vec<CallReport>,
    pub unused: Vec<IdleGrant>,
    /// The grants that no call used, but whose use no source would have shown.
    pub use_unknown: Vec<IdleGrant>,
    pub without_evidence: BTreeSet<String>,
    pub sources: Vec<String>,
    pub notes: Vec<String>,
}

/// What to do with an upstream that is declared and was never seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    List,
    Grant,
}

/// The requests that a pair may send.
pub struct Access {
    pub today: Requests,
    pub under_default_deny: Requests,
}

/// A call that is to keep working.
pub struct Kept<'a, Party> {
    pub call: &'a Observed<Party>,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Met,
    Grant,
}

impl Advice {
    /// Adds the calls that get no grant to this advice, and returns the others.
    pub fn sort_out<'a, R: Roster<Party: std::fmt::Display>>(
        &mut self,
        traffic: &'a Traffic<R::Party>,
        access: impl Fn(&Located<R::Party>) -> Access,
        guardrails: &[Guardrail<R::Member>],
        roster: &R,
        declared: Declared,
    ) -> Vec<Kept<'a, R::Party>> {
        let mut kept = Vec::new();
        for call in &traffic.calls {
            let Located { source, destination, requests, .. } = &call.at;
            let Access { today, under_default_deny } = access(&call.at);
            let is_denied = Outcome::of(&today, requests) == Outcome::Denied;
            let would_break = |it: &&Guardrail<R::Member>| {
                may_hold_any(&requests.and(&it.forbids(roster, source, destination)))
            };
            if call.seen.was_refused() {
                self.refused.push(traffic.report(call, "it was refused, and never seen to pass"));
            } else if is_denied && call.seen.is_only_declared() {
                self.declared.push(traffic.report(call, "today's policy denies it"));
            } else if is_denied {
                self.refused.push(traffic.report(call, "today's policy denies it"));
            } else if !may_hold_any(&requests.and(&today.without(&under_default_deny))) {
                self.already_granted += usize::from(!call.seen.is_only_declared());
                kept.push(Kept { call, need: Need::Met });
            } else if call.seen.is_only_declared() && declared == Declared::List {
                self.declared.push(traffic.report(call, "--declared would grant it"));
            } else if let Some(guardrail) = guardrails.iter().find(would_break) {
                let reason = format!("a grant would break the guardrail {:?}", guardrail.name);
                self.set_aside.push(traffic.report(call, reason));
            } else {
                kept.push(Kept { call, need: Need::Grant });
            }
        }
        for (call, reason) in chains::remove_forbidden(&mut kept, guardrails, roster) {
            self.set_aside.push(traffic.report(call, reason));
        }
        kept
    }

    /// Records which grants are unused, and for which of `everyone` there is no evidence.
    pub fn weigh<P: Observable>(
        &mut self,
        policy: &P,
        traffic: &Traffic<P::Party>,
        everyone: impl Iterator<Item = P::Party>,
    ) {
        let mut witnessed = traffic.witnessed();
        for grant in policy.idle_grants(traffic) {
            if grant.evidence.is_empty() {
                self.use_unknown.push(grant);
            } else {
                witnessed.extend(grant.ends.iter().flatten().cloned());
                self.unused.push(grant);
            }
        }
        let names = everyone.filter(|it| policy.can_report(it)).map(|it| it.to_string());
        self.without_evidence.extend(names.filter(|it| !witnessed.contains(it)));
        self.not_judged.extend(traffic.strays.iter().cloned());
        self.sources.extend(traffic.describe_sources());
    }
}
