//! Whether an ACL object has the content that a write gave it.

use palisade_model::equivalence::field_satisfies;
use palisade_model::{Json, Model, text_of};

use super::{
    AUTH_METHODS, AuthMethod, BINDING_RULES, BindingRule, Collection, Identities, POLICIES, Policy,
    ROLES, Role, Token, links,
};

impl Collection {
    pub fn holds(&self, found: &Json, sent: &Json) -> bool {
        match *self {
            POLICIES => has_arguments::<Policy>(found, sent),
            AUTH_METHODS => has_arguments::<AuthMethod>(found, sent),
            BINDING_RULES => has_arguments::<BindingRule>(found, sent),
            ROLES => has_arguments::<Role>(found, sent) && has_rights(found, sent),
            _ => {
                let has_secret =
                    ["", text_of(found, "SecretID")].contains(&text_of(sent, "SecretID"));
                has_arguments::<Token>(found, sent) && has_rights(found, sent) && has_secret
            }
        }
    }
}

/// Whether `found` has every argument that `sent` sets. Links and identities are compared by
/// [`has_rights`].
fn has_arguments<T: Model>(found: &Json, sent: &Json) -> bool {
    let (Ok(held), Ok(wanted)) = (T::from_api(found), T::from_api(sent)) else { return false };
    let (held, wanted) = (held.to_value(), wanted.to_value());
    T::schema().fields.iter().all(|field| {
        let is_compared_apart =
            links::is_link_field(field) || Identities::schema().field(field.name).is_some();
        // Consul works out the time from `ExpirationTTL`.
        let is_derived = field.name == "expiration_time" && sent.get("ExpirationTTL").is_some();
        is_compared_apart
            || is_derived
            || field_satisfies(field, wanted.get(field.name), held.get(field.name))
    })
}

fn has_rights(found: &Json, sent: &Json) -> bool {
    let identities = |object| Identities::from_api(object).ok().map(Identities::merged);
    links::are_those_of(found, sent) && identities(found) == identities(sent)
}
