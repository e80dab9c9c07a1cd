//! Consul checks config entries against each other on every write and delete. Terraform often has
//! no reference by which to order them, so a write that is refused waits for the other entry to be
//! applied.

use std::time::Duration;

use anyhow::Result;

use crate::Consul;
use crate::refusal::{Requirement, unmet_requirement};

const LONGEST_WAIT: Duration = Duration::from_secs(1);

const PROTOCOL: &str = "L7 intentions, routers, splitters and HTTP listeners need a service-defaults \
    entry with protocol http (or http2, or grpc) for that service, or a proxy-defaults entry that \
    sets it. Add one, and have the entries that rely on it reference it, as in \
    `name = consul_config_entry_service_defaults.web.name`. To delete it or to go back to tcp, \
    remove those entries first.";
const SUBSET: &str = "The service-resolver must define every subset that a router, splitter or \
    resolver names. To add one, have its users reference the resolver. To remove one, apply twice, \
    because Terraform updates the resolver before its users: first stop using the subset (or apply \
    with the subset still defined), then remove it from the resolver.";
const JWT_PROVIDER: &str = "A jwt-provider entry must exist for as long as an intention names it. \
    Have the intention reference it, as in `name = consul_config_entry.okta.name`.";
const PERMISSIVE: &str = "Permissive mutual TLS needs a mesh entry that sets \
    `AllowEnablingPermissiveMutualTLS`. Add one, and name it in this entry's `depends_on`.";
const EXPORTED: &str = "A service that is exported to a peer cannot redirect or fail over to another \
    datacenter, peer or partition, and one that speaks TCP cannot gain targets. Take it out of the \
    exported-services entry, or change its resolver, router or splitter first.";
const GATEWAY_NAME: &str = "An ingress gateway and a terminating gateway cannot share a name. \
    Remove the other one, or choose another name.";
const SAMENESS_GROUP: &str = "A sameness group must exist for as long as an entry names it, and a \
    peer or partition can be a member of only one. Have this entry reference the group.";
const EXTERNAL_SNI: &str = "A service whose service-defaults entry sets `ExternalSNI` cannot have a \
    redirect, subsets or a failover in its resolver. Remove one of the two.";
const CIRCLE: &str = "Redirects and splits cannot lead back to where they began. Remove one step.";

/// What the user can do about it.
fn advice(requirement: Requirement) -> &'static str {
    match requirement {
        Requirement::Protocol => PROTOCOL,
        Requirement::Subset => SUBSET,
        Requirement::JwtProvider => JWT_PROVIDER,
        Requirement::PermissiveMtls => PERMISSIVE,
        Requirement::ExportedService => EXPORTED,
        Requirement::GatewayName => GATEWAY_NAME,
        Requirement::SamenessGroup => SAMENESS_GROUP,
        Requirement::ExternalSni => EXTERNAL_SNI,
        Requirement::NoCircle => CIRCLE,
    }
}

/// Repeats `write` for as long as it is refused on account of another entry.
pub fn until_consistent<T>(consul: &Consul, mut write: impl FnMut() -> Result<T>) -> Result<T> {
    let mut backoff = consul.http.backoff();
    loop {
        let error = match write() {
            Ok(written) => return Ok(written),
            Err(error) => error,
        };
        let Some(refusal) = error.downcast_ref::<palisade_http::Error>() else { return Err(error) };
        let Some(requirement) = unmet_requirement(refusal) else { return Err(error) };
        let (text, advice) = (refusal.text(), advice(requirement));
        match backoff.next() {
            Some(wait) => {
                consul.http.pause(wait.min(LONGEST_WAIT), &format!("for another entry: {text}"))?
            }
            None => anyhow::bail!("Consul still refuses it after a wait: {text}\n\n{advice}"),
        }
    }
}
