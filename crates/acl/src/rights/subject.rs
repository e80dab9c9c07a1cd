//! Whom a question is about.

use anyhow::{Context, Result, bail};
use palisade_access::listed;
use palisade_consul::acl::{Route, TOKENS, names};
use palisade_consul::rights::{Estate, Holder};

use super::view::View;
use crate::problem::suggest;

#[derive(Clone, PartialEq)]
pub enum Subject {
    /// By its accessor or its description.
    Token(String),
    Role(String),
    Policy(String),
    Anonymous,
    Caller,
}

impl Subject {
    /// The error does not repeat the text, which may be a secret that was pasted by mistake.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(match text.split_once(':') {
            Some(("token", key)) if !key.is_empty() => Self::Token(key.into()),
            Some(("role", name)) if !name.is_empty() => Self::Role(name.into()),
            Some(("policy", name)) if !name.is_empty() => Self::Policy(name.into()),
            None if text == "anonymous" => Self::Anonymous,
            None if text == "self" => Self::Caller,
            _ => bail!(
                "write the subject as token:ACCESSOR, token:DESCRIPTION, role:NAME, policy:NAME, anonymous or self"
            ),
        })
    }

    pub fn find(&self, view: &mut View) -> Result<Holder> {
        let estate = &mut view.estate;
        match self {
            Self::Anonymous => Ok(Holder::anonymous()),
            Self::Token(key) => token(estate, key),
            Self::Caller => {
                let consul =
                    view.server.as_ref().context("`self` needs a server; leave out --files")?;
                let own = Route::from(consul)
                    .own_token()?
                    .context("Consul does not know the token in use")?;
                token(estate, TOKENS.id_of(&own))
            }
            Self::Role(name) => match estate.roles.find(name) {
                Some(key) => Ok(Holder::Role(key.clone())),
                None => {
                    Err(missing("role", name, estate.roles.iter().map(|(_, it)| it.name.as_str())))
                }
            },
            Self::Policy(name) if names::is_builtin_policy(name) => {
                Ok(Holder::Policy(estate.policy_key(name)))
            }
            Self::Policy(name) => match estate.policies.find(name) {
                Some(key) => Ok(Holder::Policy(key.clone())),
                None => Err(missing(
                    "policy",
                    name,
                    estate.policies.iter().map(|(_, it)| it.name.as_str()),
                )),
            },
        }
    }
}

fn token(estate: &Estate, key: &str) -> Result<Holder> {
    let tokens = || estate.tokens.iter();
    let mut found: Vec<_> =
        tokens().filter(|(_, it)| it.accessor.eq_ignore_ascii_case(key)).collect();
    if found.is_empty() {
        found.extend(tokens().filter(|(_, it)| it.description == key));
    }
    let holders: Vec<_> = found.into_iter().map(|(key, _)| Holder::Token(key.clone())).collect();
    match holders.as_slice() {
        [only] => Ok(only.clone()),
        [] if names::is_uuid(key) => {
            bail!(
                "no token has that accessor, or it has expired. Give the accessor, not the secret"
            )
        }
        [] => Err(missing("token", key, tokens().map(|(_, it)| it.description.as_str()))),
        several => {
            let titles = several.iter().map(|it| estate.title(it).unwrap_or_default());
            bail!("{key:?} fits several: {}. Give the accessor", listed(titles))
        }
    }
}

fn missing<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    anyhow::anyhow!("there is no {noun} {name:?}. {}", suggest(name, known, "Check its spelling."))
}
