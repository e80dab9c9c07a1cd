//! Rules about access that an estate must keep, whatever its policy says.
//!
//! A system describes itself as an [`Estate`], and [`Estate::verify`] gives a [`Report`] of the
//! breaches. [`Guardrail::forbids`] judges one call without any policy.

mod chains;
mod direct;
mod estate;
mod junit;
mod render;
mod report;
mod searches;
mod survey;
#[cfg(test)]
mod tests;

pub use estate::{Blind, Estate, MAX_BREACHES, Version};
pub use report::{Breach, Certainty, Excuse, Gap, Gate, Hop, Judgement, Report, Status};
pub use survey::{Breadth, ClassId, Existence, Survey};

use crate::Requests;

/// One rule. A `Member` is a system's own way to name parties, such as a glob or labels.
#[derive(Clone)]
pub struct Guardrail<Member> {
    pub name: String,
    /// Its file and line.
    pub place: String,
    pub demand: Demand,
    pub from: Vec<Selector<Member>>,
    pub to: Vec<Selector<Member>>,
    /// The requests that it is about.
    pub requests: Requests,
    /// The exceptions that have not expired.
    pub exceptions: Vec<Exception<Member>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// No such call is allowed.
    Never,
    /// No such call is allowed, and neither is a chain of calls that ends in such a request.
    NeverByChain,
    /// Such calls are allowed only from the parties in `from`.
    Only,
    /// Every such call is allowed.
    Always,
}

/// A member, with the text and the place that it was written at.
#[derive(Clone)]
pub struct Selector<Member> {
    pub member: Member,
    pub text: String,
    pub place: String,
    /// A group of nearly the same name, which was probably meant if the member matches nothing.
    pub similar_group: Option<String>,
}

#[derive(Clone)]
pub struct Exception<Member> {
    pub excuses: Excused<Member>,
    pub reason: String,
    /// Its last day.
    pub until: String,
    pub place: String,
}

#[derive(Clone)]
pub enum Excused<Member> {
    /// These calls are excused. An empty `from` or `to` means anyone.
    Calls { from: Vec<Selector<Member>>, to: Vec<Selector<Member>>, requests: Requests },
    /// These parties are trusted not to pass a call on, so a chain ends at them.
    Relays(Vec<Selector<Member>>),
}

/// Knows which parties a member stands for, in one version of an estate.
pub trait Roster {
    type Party;
    type Member;

    fn membership(
        &self,
        member: &Self::Member,
        party: &Self::Party,
        role: Role,
        extent: Extent,
    ) -> Membership;

    /// Whether the member matches anything that exists.
    fn presence(&self, member: &Self::Member) -> Presence;

    /// False for a pair on which the policy has no say, such as a host and itself.
    fn can_call(&self, _source: &Self::Party, _destination: &Self::Party) -> bool {
        true
    }

    /// The objects that make the party a member, such as its labels, by the ids of
    /// [`crate::Reason::objects`].
    fn objects(&self, _party: &Self::Party) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Caller,
    Callee,
}

/// How to read a member whose meaning is ambiguous. One in a prohibition is read as widely as
/// possible, and one in a permission as narrowly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Widest,
    Narrowest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Membership {
    Out,
    Perhaps,
    In,
}

#[derive(Clone, PartialEq)]
pub enum Presence {
    Present,
    /// It matches nothing. If an existing name is close to it, that is given.
    Absent(Option<String>),
}

/// How one guardrail applies to a party, as a caller or as a callee.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Standing {
    /// Whether the guardrail judges the party's calls. For [`Demand::Only`], it judges the callers
    /// that are *not* in `from`.
    membership: Membership,
    /// The indexes of the exceptions that name the party.
    exceptions: Vec<usize>,
}

impl Membership {
    pub fn of(is_member: bool) -> Self {
        if is_member { Self::In } else { Self::Out }
    }

    fn opposite(self) -> Self {
        match self {
            Self::Out => Self::In,
            Self::Perhaps => Self::Perhaps,
            Self::In => Self::Out,
        }
    }

    fn requests(self, party: &str) -> Requests {
        match self {
            Self::Perhaps => Requests::doubt(format!("the guardrail covers this {party}")),
            known => Requests::when(known == Self::In),
        }
    }
}

impl<Member> Guardrail<Member> {
    /// The requests that one party must not send another directly, less those that an exception
    /// excuses. A call breaks the guardrail if it is among them.
    pub fn forbids<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        source: &R::Party,
        destination: &R::Party,
    ) -> Requests {
        if self.demand == Demand::Always {
            return Requests::none();
        }
        self.judges(roster, source, destination)
    }

    /// The requests of a pair that it forbids or demands, less those that an exception excuses.
    pub fn judges<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        source: &R::Party,
        destination: &R::Party,
    ) -> Requests {
        let caller = self.standing(roster, source, Role::Caller);
        self.judged(&caller, &self.standing(roster, destination, Role::Callee))
    }

    /// The indexes of the exceptions that apply to a pair. Empty if the guardrail does not cover
    /// it.
    pub fn exceptions_for<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        source: &R::Party,
        destination: &R::Party,
    ) -> Vec<usize> {
        let caller = self.standing(roster, source, Role::Caller);
        let excuses = self.excuses(&caller, &self.standing(roster, destination, Role::Callee));
        excuses.into_iter().map(|(place, _)| place).collect()
    }

    /// All that it names, its exceptions included, each with the role that it is named in.
    pub fn selectors(&self) -> Vec<(&Selector<Member>, Role)> {
        let mut lists = vec![(&self.from, Role::Caller), (&self.to, Role::Callee)];
        for exception in &self.exceptions {
            match &exception.excuses {
                Excused::Calls { from, to, .. } => {
                    lists.extend([(from, Role::Caller), (to, Role::Callee)]);
                }
                Excused::Relays(relays) => lists.push((relays, Role::Caller)),
            }
        }
        lists.into_iter().flat_map(|(list, role)| list.iter().map(move |it| (it, role))).collect()
    }

    /// Whether an exception trusts this party not to pass a call on, so that chains end there.
    pub(crate) fn stops_chains_at<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        party: &R::Party,
    ) -> bool {
        self.exceptions.iter().any(|exception| match &exception.excuses {
            Excused::Relays(trusted) => is_surely_among(roster, trusted, party, Role::Caller),
            Excused::Calls { .. } => false,
        })
    }

    /// Whether the party is, or may be, among its `from`.
    pub(crate) fn may_start_at<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        party: &R::Party,
    ) -> bool {
        membership(roster, &self.from, party, Role::Caller, Extent::Widest) != Membership::Out
    }

    /// The extent to which its `from` or its `to` is read.
    pub fn extent(&self, role: Role) -> Extent {
        match (self.demand, role) {
            (Demand::Always, _) | (Demand::Only, Role::Caller) => Extent::Narrowest,
            _ => Extent::Widest,
        }
    }

    fn standing<R: Roster<Member = Member>>(
        &self,
        roster: &R,
        party: &R::Party,
        role: Role,
    ) -> Standing {
        let named = if role == Role::Caller { &self.from } else { &self.to };
        let mut membership = membership(roster, named, party, role, self.extent(role));
        if (self.demand, role) == (Demand::Only, Role::Caller) {
            membership = membership.opposite();
        }
        let mut exceptions = Vec::new();
        if membership == Membership::Out {
            return Standing { membership, exceptions };
        }
        for (place, exception) in self.exceptions.iter().enumerate() {
            let Excused::Calls { from, to, .. } = &exception.excuses else { continue };
            let named = if role == Role::Caller { from } else { to };
            if named.is_empty() || is_surely_among(roster, named, party, role) {
                exceptions.push(place);
            }
        }
        Standing { membership, exceptions }
    }

    /// The requests of a pair that the guardrail covers, before exceptions.
    fn covered(&self, caller: &Standing, callee: &Standing) -> Requests {
        let ends = caller.membership.requests("caller").and(&callee.membership.requests("callee"));
        self.requests.and(&ends)
    }

    /// The exceptions that apply to a pair, each with its index and the requests that it excuses.
    fn excuses(&self, caller: &Standing, callee: &Standing) -> Vec<(usize, &Requests)> {
        let shared = caller.exceptions.iter().filter(|it| callee.exceptions.contains(it));
        let excuse = |place: &usize| match &self.exceptions.get(*place)?.excuses {
            Excused::Calls { requests, .. } => Some((*place, requests)),
            Excused::Relays(_) => None,
        };
        shared.filter_map(excuse).collect()
    }

    fn judged(&self, caller: &Standing, callee: &Standing) -> Requests {
        let excused = self.excuses(caller, callee).into_iter().map(|(_, it)| it.clone());
        self.covered(caller, callee).without(&Requests::union_of(excused))
    }
}

fn membership<R: Roster>(
    roster: &R,
    selectors: &[Selector<R::Member>],
    party: &R::Party,
    role: Role,
    extent: Extent,
) -> Membership {
    let each = selectors.iter().map(|it| roster.membership(&it.member, party, role, extent));
    each.max().unwrap_or(Membership::Out)
}

fn is_surely_among<R: Roster>(
    roster: &R,
    selectors: &[Selector<R::Member>],
    party: &R::Party,
    role: Role,
) -> bool {
    membership(roster, selectors, party, role, Extent::Narrowest) == Membership::In
}
