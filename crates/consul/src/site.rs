//! The datacenter that holds an object, for the types that Consul does not replicate.

use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::Plan;

use crate::{Consul, Scope, Target};

/// The two arguments that most datacenter-local types share.
#[derive(Clone, Debug, Default, PartialEq, Model)]
pub struct Site {
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local, optional, computed, replace, identity)]
    pub datacenter: String,
    /// An ACL token to use in place of the provider's.
    #[field(local, sensitive, deprecated = "Use a second provider block with this token.")]
    pub token: String,
}

impl Site {
    /// Fills in the datacenter, so that the state still points at it if the provider's default
    /// changes.
    pub fn resolve(&mut self, consul: &Consul) -> Result<()> {
        self.datacenter = consul.datacenter(&self.datacenter)?;
        Ok(())
    }

    pub fn target(&self) -> Target<'_> {
        Target { datacenter: &self.datacenter, token: &self.token, ..Target::default() }
    }

    pub fn within<'a>(&'a self, scope: &'a Scope) -> Target<'a> {
        Target { datacenter: &self.datacenter, token: &self.token, ..scope.target() }
    }

    /// Splits `<id>?dc=<datacenter>&ns=<namespace>&partition=<partition>`, each part optional. Any
    /// other text after a `?` belongs to the id.
    pub fn split_import_id(text: &str) -> (Self, Scope, &str) {
        let without_place = (Self::default(), Scope::default(), text);
        let Some((id, place)) = text.rsplit_once('?') else { return without_place };
        let (mut site, mut scope) = (Self::default(), Scope::default());
        for part in place.split('&') {
            match part.split_once('=') {
                Some(("dc", name)) => site.datacenter = name.into(),
                Some(("ns", name)) => scope.namespace = name.into(),
                Some(("partition", name)) => scope.partition = name.into(),
                _ => return without_place,
            }
        }
        (site, scope, id)
    }
}

/// The inverse of [`Site::split_import_id`].
pub fn import_id(id: &str, target: Target) -> String {
    let parts =
        [("dc", target.datacenter), ("ns", target.namespace), ("partition", target.partition)];
    let given = parts.iter().filter(|(_, name)| !name.is_empty());
    let place: Vec<_> = given.map(|(key, name)| format!("{key}={name}")).collect();
    if place.is_empty() { id.into() } else { format!("{id}?{}", place.join("&")) }
}

/// For a type whose state leaves an unset `datacenter` empty. Plans no change if the configuration
/// only starts or stops naming the default datacenter.
pub fn keep_same_datacenter(field: &str, configured: &str, prior: &str, plan: &mut Plan<Consul>) {
    let resolve = |name| plan.client?.datacenter(name).ok();
    let is_respelled = configured != prior && plan.known(field);
    if is_respelled && resolve(configured).is_some_and(|name| Some(name) == resolve(prior)) {
        plan.keep(field);
    }
}
