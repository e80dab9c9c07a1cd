//! The ways in which a guardrail names holders and rights, and which holders each of them matches.

use std::collections::BTreeMap;

use palisade_access::glob_matches;
use palisade_access::guardrails::{Extent, Membership, Presence, Role, Roster};
use palisade_model::closest;
use palisade_rules::{Access, Resource};

use crate::rights::holding::Holding;
use crate::rights::{Estate, Holder};

/// Every name is a pattern, in which `*` matches any text and case is ignored.
#[derive(Clone)]
pub enum Member {
    /// By its description or accessor id, or `anonymous`. A lone `*` is every holder, logins included.
    Token(String),
    /// Whoever holds such a role.
    Role(String),
    Policy(String),
    /// The logins through such an auth method, past and future.
    AuthMethod(String),
    /// Here case counts, as it does in a rule.
    Rights {
        access: Access,
        resource: Resource,
        glob: String,
    },
}

pub(super) enum Party {
    Holder(Holder),
    /// The rights that the guardrail names.
    Rights,
}

/// Every holder with its rules, in one version of an estate.
pub(super) struct Holders<'a> {
    pub estate: &'a Estate,
    pub holdings: BTreeMap<Holder, Holding>,
}

impl<'a> Holders<'a> {
    pub fn of(estate: &'a Estate) -> Self {
        let holding = |holder: Holder| Some((holder.clone(), estate.holding(&holder, "")?));
        Self { estate, holdings: estate.holders().into_iter().filter_map(holding).collect() }
    }

    /// The names of `holder` that `member` is matched against, such as the names of its roles for a
    /// role.
    fn names_of<'h>(&'h self, holder: &'h Holder, member: &Member) -> Vec<&'h str> {
        let estate = self.estate;
        let token = match holder {
            Holder::Token(key) => estate.tokens.get(key),
            _ => None,
        };
        let sources = self.holdings.get(holder).into_iter().flat_map(|it| &it.sources);
        let links =
            token.into_iter().flat_map(|it| it.links.roles.iter().chain(&it.links.policies));
        let objects = sources.flat_map(|it| &it.chain.objects).chain(links);
        match (member, holder) {
            (Member::Token(_), _) => {
                let anonymous = (*holder == Holder::anonymous()).then_some("anonymous");
                token
                    .into_iter()
                    .flat_map(|it| [&*it.description, &*it.accessor])
                    .chain(anonymous)
                    .collect()
            }
            (Member::Role(_), _) => {
                objects.filter_map(|it| Some(&*estate.roles.get(it)?.name)).collect()
            }
            (Member::Policy(_), _) => {
                objects.filter_map(|it| Some(&*estate.policies.get(it)?.name)).collect()
            }
            (Member::AuthMethod(_), Holder::Login(login)) => vec![&login.auth_method],
            (Member::AuthMethod(_), Holder::Token(key)) => {
                Vec::from_iter(estate.login_methods.get(key).map(String::as_str))
            }
            _ => Vec::new(),
        }
    }

    fn is_member(&self, holder: &Holder, member: &Member) -> bool {
        let Some(glob) = member.holder_glob() else { return false };
        let is_everyone = matches!(member, Member::Token(_)) && glob == "*";
        let is_match = |name: &&str| !name.is_empty() && glob_matches(&glob, &name.to_lowercase());
        is_everyone || self.names_of(holder, member).iter().any(is_match)
    }

    /// Whether a login of `holder` may also match the selector of a login that is a member.
    /// Selectors are not evaluated, so that cannot be ruled out.
    fn may_also_be(&self, holder: &Holder, member: &Member) -> bool {
        let Holder::Login(login) = holder else { return false };
        self.holdings.keys().any(|other| {
            matches!(other, Holder::Login(it) if it.adds_to(login)) && self.is_member(other, member)
        })
    }
}

impl Member {
    fn holder_glob(&self) -> Option<String> {
        match self {
            Self::Token(glob) | Self::Role(glob) | Self::Policy(glob) | Self::AuthMethod(glob) => {
                Some(glob.to_lowercase())
            }
            Self::Rights { .. } => None,
        }
    }
}

impl Roster for Holders<'_> {
    type Party = Party;
    type Member = Member;

    fn membership(&self, member: &Member, party: &Party, _: Role, extent: Extent) -> Membership {
        let Party::Holder(holder) = party else { return Membership::In };
        if self.is_member(holder, member) {
            return Membership::In;
        }
        let has_unknown_links = self.holdings.get(holder).is_some_and(|it| !it.unknown.is_empty());
        let may_hold = matches!(member, Member::Role(_) | Member::Policy(_))
            && extent == Extent::Widest
            && (has_unknown_links || self.may_also_be(holder, member));
        if may_hold { Membership::Perhaps } else { Membership::Out }
    }

    fn presence(&self, member: &Member) -> Presence {
        let Some(glob) = member.holder_glob() else { return Presence::Present };
        if self.holdings.keys().any(|it| self.is_member(it, member)) {
            return Presence::Present;
        }
        let names = self.holdings.keys().flat_map(|it| self.names_of(it, member));
        Presence::Absent(closest(&glob, names).map(String::from))
    }
}
