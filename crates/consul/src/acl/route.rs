//! Where ACL requests go, and as whom.

use anyhow::{Result, bail};
use palisade_http::{Method, Proof, Request};
use palisade_model::Json;
use parking_lot::Mutex;

use crate::{Consul, Refusal, Routed, Says, Scope, Target};

#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub consul: &'a Consul,
    target: Target<'a>,
}

#[derive(Default)]
struct Datacenters(Mutex<Vec<String>>);

impl<'a> From<&'a Consul> for Route<'a> {
    fn from(consul: &'a Consul) -> Self {
        Self { consul, target: Target::default() }
    }
}

impl<'a> Route<'a> {
    pub fn new(consul: &'a Consul, scope: &'a Scope) -> Self {
        Self { consul, target: scope.target() }
    }

    /// An empty name changes nothing.
    pub fn in_datacenter(self, datacenter: &'a str) -> Self {
        if datacenter.is_empty() {
            self
        } else {
            Self { target: Target { datacenter, ..self.target }, ..self }
        }
    }

    pub(crate) fn target(self) -> Target<'a> {
        self.target
    }

    pub fn with_token(self, token: &'a str) -> Self {
        Self { target: Target { token, ..self.target }, ..self }
    }

    pub fn request(self, method: Method, path: &str) -> Request<'a> {
        self.consul.request(method, path).to(self.target)
    }

    pub fn get(self, path: &str) -> Request<'a> {
        self.request(Method::GET, path)
    }

    pub fn put(self, path: &str) -> Request<'a> {
        self.request(Method::PUT, path)
    }

    /// The caller's own token; `None` if Consul does not know it.
    pub fn own_token(self) -> Result<Option<Json>> {
        match self.get("/v1/acl/token/self").proven_by(Proof::Member("AccessorID")).find() {
            Err(error) if error.says(Refusal::AclNotFound) => Ok(None),
            outcome => Ok(outcome?),
        }
    }

    /// The object that `request` asks for; `None` only when it is proven gone.
    ///
    /// Consul says "ACL not found" both for a missing object and for an unknown caller.
    /// The request is repeated after the proof, as a new caller's token may only just have arrived.
    pub(super) fn fetch_or_prove_absent(self, request: &Request) -> Result<Option<Json>> {
        match request.find() {
            Err(error) if error.says(Refusal::AclNotFound) => {}
            outcome => return Ok(outcome?),
        }
        if self.own_token()?.is_none() {
            bail!(
                "Consul does not know the token in use (403 ACL not found). Give the provider a valid one"
            );
        }
        match request.find() {
            Err(error) if error.says(Refusal::AclNotFound) => Ok(None),
            outcome => Ok(outcome?),
        }
    }

    /// The names of all datacenters, that of the agent first.
    pub fn datacenters(self) -> Result<Vec<String>> {
        let shared = self.consul.shared::<Datacenters>();
        let mut names = shared.0.lock();
        if names.is_empty() {
            *names = self.consul.get("/v1/catalog/datacenters").fetch()?;
        }
        Ok(names.clone())
    }

    /// Consul would silently write a local token in the agent's datacenter, whichever was asked for.
    pub(super) fn ensure_own_agent(self) -> Result<()> {
        if let [agents, _, ..] = self.datacenters()?.as_slice() {
            let wanted = self.consul.datacenter(self.target.datacenter)?;
            if !wanted.eq_ignore_ascii_case(agents) {
                bail!(
                    "a local token of {wanted} can only be written through an agent there, and this agent is in {agents}"
                );
            }
        }
        Ok(())
    }
}
