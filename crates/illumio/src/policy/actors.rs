//! The parts that allow rules, deny rules and enforcement boundaries share.

use palisade_model::{Check, Choice, Model, field};

use crate::fields::{FieldOptions, PORTS, check_one_of, check_port_range};
use crate::references::{
    IpListRef, LabelGroupRef, LabelRef, Reference, VirtualServiceRef, WorkloadRef,
};
use crate::{Href, Port, Protocol, kind};

/// The parties that need no href.
#[derive(Clone, Debug, PartialEq, Model)]
pub enum Everyone {
    #[field(word = "ams")]
    AllWorkloads,
    ContainerHost,
    Other(String),
}

/// One party of an enforcement boundary.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(actors, label, label_group, ip_list, workload))]
pub struct Target {
    /// `ams` stands for all workloads, within the rule set's scopes where those apply. The
    /// consumers of an allow rule may also be `container_host`.
    pub actors: Everyone,
    /// The workloads with this label.
    #[field(set)]
    pub label: Option<LabelRef>,
    /// The workloads with any label of this group.
    #[field(set)]
    pub label_group: Option<LabelGroupRef>,
    /// The addresses of this list. An enforcement boundary ignores the list's domain names.
    #[field(set)]
    pub ip_list: Option<IpListRef>,
    /// A single workload, whatever its labels.
    #[field(set)]
    pub workload: Option<WorkloadRef>,
}

/// One party of a deny rule.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(exclusion))]
pub struct Selector {
    #[field(flatten)]
    pub target: Target,
    /// Selects the workloads with another label of that key, and not those that have none. Only
    /// with `label` or `label_group`. Needs PCE 22.2, and in a deny rule 25.2.10.
    #[field(default = false)]
    pub exclusion: bool,
}

/// One party of an allow rule.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(virtual_service, virtual_server))]
pub struct Actor {
    #[field(flatten)]
    pub selector: Selector,
    /// The workloads bound to this virtual service.
    #[field(set)]
    pub virtual_service: Option<VirtualServiceRef>,
    /// A load balancer's virtual server. Only among providers.
    #[field(set)]
    pub virtual_server: Option<Reference>,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href, proto, port, to_port))]
pub struct IngressService {
    /// The href of a service, in place of `proto` and ports.
    #[field(format = |text| kind::SERVICE.format(text), refers_to = "illumio-core_service.href")]
    pub href: Href,
    /// 6 for TCP or 17 for UDP. Other protocols need a service.
    #[field(numeral, one_of = &["6", "17"])]
    pub proto: Protocol,
    /// The port, or the first of a range. Unset, it is every port of `proto`.
    #[field(numeral, range = PORTS, conflicts = &["href"])]
    pub port: Port,
    /// The last port of a range that starts at `port`, itself included.
    #[field(numeral, range = PORTS)]
    pub to_port: Port,
}

/// Each block of `providers` and `consumers`, with its path.
pub(super) fn both_sides<'a, T>(
    providers: &'a [T],
    consumers: &'a [T],
) -> impl Iterator<Item = (String, &'a T)> {
    [("providers", providers), ("consumers", consumers)].into_iter().flat_map(|(side, blocks)| {
        blocks.iter().enumerate().map(move |(index, block)| (format!("{side}.{index}"), block))
    })
}

impl Target {
    /// The href of its label or label group.
    pub fn labelled(&self) -> Option<&str> {
        let label = self.label.as_ref().map(|label| label.href.as_str());
        label.or(self.label_group.as_ref().map(|group| group.href.as_str()))
    }

    /// Checks that exactly one actor is given. `others` are the further actors that an allow rule
    /// offers.
    pub(super) fn validate(&self, check: &mut Check, path: &str, others: &[(&str, bool)]) {
        let own = [
            (field!(self.actors), !self.actors.is_unset()),
            (field!(self.label), self.label.is_some()),
            (field!(self.label_group), self.label_group.is_some()),
            (field!(self.ip_list), self.ip_list.is_some()),
            (field!(self.workload), self.workload.is_some()),
        ];
        check_one_of(check, path, &[&own, others].concat());
        let is_allow_rule_consumer = !others.is_empty() && !path.starts_with("providers");
        if self.actors == Everyone::ContainerHost && !is_allow_rule_consumer {
            check.error(path, "Only the consumers of an allow rule can be `container_host`.");
        }
    }
}

impl Selector {
    pub(super) fn validate(&self, check: &mut Check, path: &str, others: &[(&str, bool)]) {
        self.target.validate(check, path, others);
        let labelled = [field!(self.target.label), field!(self.target.label_group)];
        let known = labelled.iter().all(|name| check.known(&format!("{path}.{name}")));
        if self.exclusion && self.target.labelled().is_none() && known {
            let message = "Only a `label` or `label_group` can be excluded. \
                           To leave out addresses, set `exclusion` on a range of the IP list.";
            check.error(&format!("{path}.exclusion"), message);
        }
    }
}

impl Actor {
    pub(super) fn validate(&self, check: &mut Check, path: &str) {
        let others = [
            (field!(self.virtual_service), self.virtual_service.is_some()),
            (field!(self.virtual_server), self.virtual_server.is_some()),
        ];
        self.selector.validate(check, path, &others);
        if self.virtual_server.is_some() && path.starts_with("consumers") {
            check.error(path, "A virtual server can only be a provider.");
        }
    }
}

pub(super) fn validate_services(check: &mut Check, services: &[IngressService]) {
    for (index, service) in services.iter().enumerate() {
        let path = format!("ingress_services.{index}");
        check_one_of(
            check,
            &path,
            &[
                (field!(service.href), !service.href.is_empty()),
                (field!(service.proto), service.proto.is_set()),
            ],
        );
        check_port_range(check, &path, &service.port, &service.to_port);
    }
}
