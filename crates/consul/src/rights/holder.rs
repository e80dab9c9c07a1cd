//! Those who hold rights.

use palisade_rules::quote;

use super::{Estate, Key, Login};
use crate::acl::names;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Token(Key),
    /// A token with this role and nothing else.
    Role(Key),
    /// A token with this policy and nothing else.
    Policy(Key),
    Login(Login),
    /// A single login that matches both selectors.
    Logins(Box<[Login; 2]>),
    /// A token that was not read, and holds this role or policy among others.
    Unread(Box<Holder>),
}

impl Holder {
    pub fn anonymous() -> Self {
        Self::Token(names::ANONYMOUS_TOKEN.into())
    }

    /// Patterns for the service or node names that the holder can log in as. If there are any, its
    /// rules depend on the name that a question is about.
    pub(super) fn identity_globs(&self) -> Vec<String> {
        let logins = match self {
            Self::Login(login) => std::slice::from_ref(login),
            Self::Logins(both) => both.as_slice(),
            _ => &[],
        };
        logins.iter().filter_map(Login::identity_glob).collect()
    }
}

impl Estate {
    /// Every token, role and kind of login.
    pub fn holders(&self) -> Vec<Holder> {
        let tokens = self.tokens.keys().cloned().map(Holder::Token);
        let roles = self.roles.iter().map(|(key, _)| Holder::Role(key.clone()));
        tokens.chain(roles).chain(self.logins().into_iter().map(Holder::Login)).collect()
    }

    /// The holder's name in messages. `None` if the estate has no such holder.
    pub fn title(&self, holder: &Holder) -> Option<String> {
        Some(match holder {
            Holder::Token(key) if key == names::ANONYMOUS_TOKEN => "the anonymous token".into(),
            Holder::Token(key) => {
                let token = self.tokens.get(key)?;
                let id = if token.accessor.is_empty() { key } else { &token.accessor };
                let home = token.home.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
                match (token.description.as_str(), token.accessor.as_str()) {
                    ("", _) => format!("token {id}{home}"),
                    (description, "") => format!("token {}{home}", quote(description)),
                    (description, _) => format!("token {} ({id}){home}", quote(description)),
                }
            }
            Holder::Role(key) => format!("role {}", quote(&self.roles.get(key)?.name)),
            Holder::Policy(key) => format!("policy {}", quote(&self.policies.get(key)?.name)),
            Holder::Login(login) => format!("a login {login}"),
            Holder::Logins(both) => format!("a login {} and {}", both[0], both[1]),
            Holder::Unread(held) => format!("whoever holds {}", self.title(held)?),
        })
    }

    /// The one datacenter in which the holder is valid, if it is limited to one.
    pub fn home<'a>(&'a self, holder: &'a Holder) -> Option<&'a str> {
        match holder {
            Holder::Token(key) => self.tokens.get(key)?.home.as_deref(),
            Holder::Login(login) => login.home.as_deref(),
            Holder::Logins(both) => both[0].home.as_deref(),
            Holder::Role(_) | Holder::Policy(_) | Holder::Unread(_) => None,
        }
    }
}
