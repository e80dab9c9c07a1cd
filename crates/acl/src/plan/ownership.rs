//! Whether a token that only shares a description with a declared one belongs to these files.
//!
//! Two teams may each call a token `ci`, and each link it to a policy that neither declares. So
//! only two things count as evidence: a link to something that the files declare, and a shared
//! identity, which names a service or a node.

use std::collections::HashSet;

use palisade_consul::acl::{Identities, Token};

use crate::desired::{Desired, Link};

type LinkKey = (&'static str, String);

pub struct Ownership {
    declared: HashSet<LinkKey>,
}

impl Ownership {
    pub fn new(desired: &Desired) -> Self {
        let policies = desired.policies.iter().map(|it| Link::Policy(&it.object.name));
        let roles = desired.roles.iter().map(|it| Link::Role(&it.object.name));
        Self { declared: policies.chain(roles).map(Link::key).collect() }
    }

    /// Whether `live` is the token that a new secret replaces: it equals `wanted` in links and
    /// identities.
    pub fn is_predecessor(&self, wanted: &Token, live: &Token) -> bool {
        links(wanted) == links(live)
            && wanted.identities == identities(live)
            && self.is_tied(wanted, live)
    }

    /// Whether `state: absent` may delete `live`. Such an entry need not repeat the token's links.
    pub fn may_revoke(&self, wanted: &Token, live: &Token) -> bool {
        let links = links(live);
        self.is_predecessor(wanted, live) || (!links.is_empty() && links.is_subset(&self.declared))
    }

    /// Whether `live` may be updated to `wanted`. If it may be another team's, it must not lose any
    /// rights.
    pub fn may_update(&self, wanted: &Token, live: &Token) -> bool {
        let keeps_identities =
            live.identities == Identities::default() || wanted.identities == identities(live);
        self.is_tied(wanted, live) || (links(live).is_subset(&links(wanted)) && keeps_identities)
    }

    fn is_tied(&self, wanted: &Token, live: &Token) -> bool {
        let (ours, theirs) = (&wanted.identities, &live.identities);
        let shares_service =
            |name: &String| ours.service_identities.iter().any(|it| it.service_name == *name);
        !links(live).is_disjoint(&self.declared)
            || theirs.service_identities.iter().any(|it| shares_service(&it.service_name))
            || theirs.node_identities.iter().any(|it| ours.node_identities.contains(it))
            || theirs
                .templated_policies
                .iter()
                .any(|it| it.template_variables.is_some() && ours.templated_policies.contains(it))
    }
}

fn links(token: &Token) -> HashSet<LinkKey> {
    let policies = token.policies.iter().map(|it| Link::Policy(it));
    policies.chain(token.roles.iter().map(|it| Link::Role(it))).map(Link::key).collect()
}

fn identities(token: &Token) -> Identities {
    token.identities.clone().merged()
}
