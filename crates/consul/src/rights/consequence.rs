//! What a right leads to, beyond what its rule says.

use palisade_rules::{Access, Resource};

/// A sentence, for the rights that give more than they name.
pub fn consequence(access: Access, resource: Resource) -> Option<&'static str> {
    match (access, resource) {
        (Access::Write, Resource::Acl) => {
            Some("That is everything: it can read every secret and give itself any right.")
        }
        (Access::Write, Resource::Service) => Some(
            "That is the right to call whatever the service may call, as it can get the service's certificate.",
        ),
        (Access::Write, Resource::Intentions) => {
            Some("That is the right to let anyone in to the service.")
        }
        _ => None,
    }
}
