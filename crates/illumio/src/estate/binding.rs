use anyhow::Result;
use palisade_model::{Check, Json, Model, field};
use palisade_plugin::Context;
use serde_json::json;

use crate::fields::{External, Identity, Link, PORTS};
use crate::kind::{self, Kind};
use crate::object::{overlay, recognises};
use crate::references::{Reference, VirtualServiceRef, WorkloadRef};
use crate::{Client, Href, Object, Saved, Session};

/// Binds a workload to a virtual service. Any change replaces the binding.
///
/// The PCE binds only to an active virtual service. One that is still a draft is provisioned
/// first, with what it needs, provided that all of those are Terraform's own drafts.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(virtual_service, workload, port_overrides), unknown(container_workload))]
pub struct Binding {
    /// The virtual service that the workload offers. Rules for it then apply to the workload.
    #[field(required, set, replace)]
    pub virtual_service: Option<VirtualServiceRef>,
    /// The workload that offers the service, in place of `container_workload`.
    #[field(set, replace, conflicts = &["container_workload"])]
    pub workload: Option<WorkloadRef>,
    /// The container workload that offers the service, in place of `workload`.
    #[field(set, replace)]
    pub container_workload: Option<Reference>,
    /// A port that this workload offers in place of one of the service's.
    #[field(set, replace)]
    pub port_overrides: Vec<PortOverride>,
    /// The `href` of the active virtual service, where the PCE reports it under this name.
    #[field(computed)]
    pub bound_service: Link,
    #[field(flatten, replace)]
    pub external: External,
    #[field(flatten)]
    pub identity: Identity,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(port, proto, new_port, new_to_port))]
pub struct PortOverride {
    /// The port of the virtual service that is replaced.
    #[field(range = PORTS)]
    pub port: i64,
    /// The protocol of that port: 6 for TCP or 17 for UDP.
    #[field(range = 6..=17)]
    pub proto: i64,
    /// The workload's port, or the first of a range.
    #[field(required, always, range = PORTS)]
    pub new_port: i64,
    /// The last port of a range that starts at `new_port`, itself included.
    #[field(range = PORTS)]
    pub new_to_port: i64,
}

/// Illumio's schema names a binding's virtual service `bound_service`, and its guide `virtual_service`.
pub(crate) fn with_virtual_service(mut answer: Json) -> Json {
    if let Some((bound, members)) = answer.get("bound_service").cloned().zip(answer.as_object_mut())
    {
        members.entry("virtual_service").or_insert(bound);
    }
    answer
}

impl Binding {
    fn service_href(&self) -> Href {
        self.virtual_service.clone().unwrap_or_default().href
    }
}

impl Object for Binding {
    const TYPE: &str = "illumio-core_service_binding";
    const KIND: &Kind = &kind::BINDING;

    fn validate(&self, check: &mut Check) {
        if self.workload.is_none()
            && self.container_workload.is_none()
            && check.known(field!(self.container_workload))
        {
            check.error(
                field!(self.workload),
                "A binding needs a `workload` or a `container_workload` block.",
            );
        }
    }

    fn with_answer(&self, answer: &Json) -> Result<Self> {
        overlay(self, &with_virtual_service(answer.clone()))
    }

    fn before_write(&self, prior: Option<&Self>, cx: &mut Context<Session>) -> Result<()> {
        if prior.is_some() {
            return Ok(());
        }
        cx.client.provisioner.require_active(&self.service_href())
    }

    fn create(&self, pce: &Client) -> Result<Saved> {
        let virtual_service =
            Some(VirtualServiceRef { href: self.service_href().active(), ..Default::default() });
        let body = json!([Self { virtual_service, ..self.clone() }.to_api()]);
        pce.create(&pce.path(Self::KIND.collection), &body, &recognises(self))
    }
}
