//! The keys of a guardrail on ACL rights.

use anyhow::{Result, anyhow};
use palisade_access::Requests;
use palisade_access::guardrails::{Demand, Role};
use palisade_acl::yaml::Fields;
use palisade_consul::rights::Member;
use palisade_rules::Right;

use super::file::{Vocabulary, unknown_form};
use super::groups::Form;

const ACCESSES: [&str; 3] = ["read", "list", "write"];

pub struct Acl {
    access: &'static str,
}

impl Vocabulary for Acl {
    type Member = Member;
    const HAS_CALLS: bool = false;

    /// Without `access`, a prohibition means `read`, which every access includes, and `always`
    /// means `write`.
    fn read(fields: &mut Fields, demand: Option<Demand>) -> Self {
        let named =
            if demand.is_some() { fields.choice("access", &ACCESSES) } else { String::new() };
        let otherwise = if demand == Some(Demand::Always) { "write" } else { "read" };
        Self { access: ACCESSES.into_iter().find(|it| *it == named).unwrap_or(otherwise) }
    }

    fn requests(&self) -> Requests {
        Requests::all()
    }

    fn member(&self, form: &Form, role: Role) -> Result<Member> {
        let (key, value) = match form {
            Form::Plain(text) if role == Role::Caller => ("token", Some(text.as_str())),
            Form::Plain(resource) => (resource.as_str(), None),
            Form::Keyed { key, value } => (key.as_str(), Some(value.as_str())),
            Form::Pairs { key, .. } => {
                return Err(anyhow!("give `{key}` a name or a list of names"));
            }
        };
        if role == Role::Callee {
            let Right { access, resource, name } =
                Right::parse(self.access, key, value).map_err(|cause| {
                    anyhow!("write such as `{{key: \"secrets/*\"}}` or `operator`: {cause}")
                })?;
            return Ok(Member::Rights { access, resource, glob: name });
        }
        let glob = value.unwrap_or_default().to_owned();
        match key {
            "token" => Ok(Member::Token(glob)),
            "role" => Ok(Member::Role(glob)),
            "policy" => Ok(Member::Policy(glob)),
            "auth_method" => Ok(Member::AuthMethod(glob)),
            _ => Err(unknown_form(
                form,
                &["token", "role", "policy", "auth_method"],
                "a token's description or accessor id, `{role: NAME}`, `{policy: NAME}` or `{auth_method: NAME}`",
            )),
        }
    }
}
