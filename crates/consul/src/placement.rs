//! The namespace and partition that an object really has.
//!
//! Leaving a namespace out is not the same as saying `default`: Consul then takes the token's. And
//! the community edition refuses even `default`.

use std::collections::HashMap;

use palisade_http::{Method, Request, Result};
use palisade_model::Json;
use palisade_plugin::Plan;
use parking_lot::Mutex;

use crate::values::member_text;
use crate::{Consul, Routed, Scope, Target};

pub const DEFAULT: &str = "default";

/// The namespace and partition of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tenancy {
    pub namespace: String,
    pub partition: String,
}

impl Tenancy {
    /// Fills in `default` for whatever `scope` leaves out. If the provider's or the token's
    /// namespace may apply instead, use [`Consul::tenancy`].
    pub fn new(scope: &Scope) -> Self {
        let or_default = |name: &str| first_set([name, DEFAULT]).to_owned();
        Self { namespace: or_default(&scope.namespace), partition: or_default(&scope.partition) }
    }

    /// Exactly what `scope` says, for a comparison that needs no server. A part that it leaves out
    /// stays empty, and so equals no real name.
    pub fn as_written(scope: &Scope) -> Self {
        Self { namespace: scope.namespace.clone(), partition: scope.partition.clone() }
    }

    /// The namespace and partition in Consul's answer. Only Enterprise gives them; elsewhere they
    /// are `default`.
    pub fn of_entry(entry: &Json) -> Self {
        Self::new(&shown_by(entry))
    }

    /// The scope that names this place, leaving out each part that is `default`.
    pub fn scope(&self) -> Scope {
        self.apart_from(&Self::new(&Scope::default()))
    }

    /// The parts that differ from `home`.
    pub fn apart_from(&self, home: &Self) -> Scope {
        let part = |own: &str, home: &str| if own == home { "" } else { own }.to_owned();
        Scope {
            namespace: part(&self.namespace, &home.namespace),
            partition: part(&self.partition, &home.partition),
        }
    }
}

/// Where an object is, and whether the server takes `default` as a name there.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub tenancy: Tenancy,
    pub has_namespaces: bool,
    /// Enterprise had namespaces before it had partitions.
    pub has_partitions: bool,
}

impl Placement {
    /// The placement of an object for which the server reported `scope`. A server reports a
    /// namespace or partition only if it supports them.
    pub fn shown_as(scope: &Scope) -> Self {
        Self {
            tenancy: Tenancy::new(scope),
            has_namespaces: !scope.namespace.is_empty(),
            has_partitions: !scope.partition.is_empty(),
        }
    }

    /// A namespace as this server takes it. Empty means that it is left out.
    pub fn sendable_namespace<'a>(&self, name: &'a str) -> &'a str {
        if name == DEFAULT && !self.has_namespaces { "" } else { name }
    }

    pub fn sendable_partition<'a>(&self, name: &'a str) -> &'a str {
        if name == DEFAULT && !self.has_partitions { "" } else { name }
    }
}

/// A cache of the namespace and partition that Consul reported for each token.
#[derive(Default)]
struct TokenScopes(Mutex<HashMap<String, Scope>>);

impl Consul {
    /// Where a request for `target` goes: what it names, else the provider's setting, else the
    /// environment's, else the token's. Asks Consul once for each token.
    pub fn tenancy(&self, target: Target) -> Result<Tenancy> {
        Ok(self.placement(target)?.tenancy)
    }

    /// [`Self::tenancy`], for a body that names namespaces or partitions.
    pub fn placement(&self, target: Target) -> Result<Placement> {
        let token = self.token_scope(target)?;
        let tenancy = Tenancy::new(&Scope {
            namespace: first_set([target.namespace, &self.namespace, &token.namespace]).into(),
            partition: first_set([target.partition, &self.partition, &token.partition]).into(),
        });
        Ok(Placement {
            has_namespaces: !token.namespace.is_empty() || tenancy.namespace != DEFAULT,
            has_partitions: !token.partition.is_empty() || tenancy.partition != DEFAULT,
            tenancy,
        })
    }

    /// Like [`Routed::to`], but leaves out a `default` that the server would refuse.
    pub fn direct<'a>(&self, request: Request<'a>, target: Target) -> Result<Request<'a>> {
        let mut request = request.to(target);
        let namespace = first_set([target.namespace, &self.namespace]);
        let partition = first_set([target.partition, &self.partition]);
        if namespace == DEFAULT && !self.placement(target)?.has_namespaces {
            request = request.without_query("ns");
        }
        if partition == DEFAULT && !self.placement(target)?.has_partitions {
            request = request.without_query("partition");
        }
        Ok(request)
    }

    /// The shortest way to write `scope`: without the parts that would be filled in anyway. Two
    /// spellings of one place give the same result. It sends no request if `scope` is empty.
    pub fn shortest_scope(&self, scope: &Scope) -> Result<Scope> {
        if *scope == Scope::default() {
            return Ok(Scope::default());
        }
        Ok(self.tenancy(scope.target())?.apart_from(&self.tenancy(Target::default())?))
    }

    /// How a configuration names the place of an object that Consul listed. It says `default` only
    /// where leaving that out would mean something else.
    pub fn scope_of(&self, object: &Json) -> Result<Scope> {
        let shown = shown_by(object);
        if shown == Scope::default() {
            return Ok(shown);
        }
        let home = self.tenancy(Target::default())?;
        let part = |own: String, home: &str| match (own.as_str(), home) {
            (DEFAULT, DEFAULT) => String::new(),
            _ => own,
        };
        Ok(Scope {
            namespace: part(shown.namespace, &home.namespace),
            partition: part(shown.partition, &home.partition),
        })
    }

    /// Learns the token's namespace and partition from this datacenter's list of policies; every
    /// namespace has at least one policy. Reading the token itself would need the primary, if this
    /// is a secondary that does not replicate tokens.
    pub fn learn_scope_without_primary(&self) {
        if let Ok(policies) = self.get("/v1/acl/policies").fetch::<Vec<Json>>()
            && let Some(policy) = policies.first()
        {
            self.shared::<TokenScopes>().0.lock().insert(self.token.clone(), shown_by(policy));
        }
    }

    fn token_scope(&self, target: Target) -> Result<Scope> {
        let token = first_set([target.token, &self.token]);
        let scopes = self.shared::<TokenScopes>();
        // Held during the request, so that concurrent callers wait for the first one's answer.
        let mut scopes = scopes.0.lock();
        if let Some(known) = scopes.get(token) {
            return Ok(known.clone());
        }
        let datacenter = first_set([target.datacenter, &self.datacenter]);
        let request = self.http.request(Method::GET, "/v1/acl/token/self");
        let request = request.to(Target { datacenter, token, ..Target::default() });
        let scope = match request.fetch::<Json>() {
            Ok(answer) => shown_by(&answer),
            Err(error) if error.is_no_endpoint() => Scope::default(),
            Err(error) => match error.status() {
                // ACLs are off.
                Some(401) => Scope::default(),
                // The anonymous token is in the default namespace, and cannot read itself.
                Some(403) if token.is_empty() => Scope::default(),
                _ => return Err(error),
            },
        };
        scopes.insert(token.to_owned(), scope.clone());
        Ok(scope)
    }
}

/// Plans a replacement if the configured scope is another place than the prior one, and an update
/// in place if it is only spelt differently. `fields` names the namespace and partition arguments.
pub fn plan_scope(
    configured: &Scope,
    prior: &Scope,
    fields: [&'static str; 2],
    plan: &mut Plan<Consul>,
) -> Result<()> {
    let is_respelt = configured != prior && fields.iter().all(|field| plan.known(field));
    if !is_respelt {
        return Ok(());
    }
    let Some(consul) = plan.client else { return Ok(()) };
    let (wanted, held) = (consul.tenancy(configured.target())?, consul.tenancy(prior.target())?);
    let [namespace, partition] = fields;
    let parts = [
        (namespace, &configured.namespace, wanted.namespace != held.namespace),
        (partition, &configured.partition, wanted.partition != held.partition),
    ];
    for (field, name, moves) in parts {
        if !moves {
            plan.update_in_place(field);
            continue;
        }
        // The engine treats `default` and an unset name as equal, so it would see no change here.
        if !plan.changes(field) {
            plan.set(field, &Some(name.clone()).filter(|name| !name.is_empty()));
        }
        plan.replace(field);
    }
    Ok(())
}

/// The namespace and partition in Consul's answer; empty where the server has no such thing.
pub(crate) fn shown_by(object: &Json) -> Scope {
    let text = |key| member_text(object, key).to_owned();
    Scope { namespace: text("Namespace"), partition: text("Partition") }
}

fn first_set<const N: usize>(names: [&str; N]) -> &str {
    names.into_iter().find(|name| !name.is_empty()).unwrap_or_default()
}
