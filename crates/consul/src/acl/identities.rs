//! The rights that roles and tokens can have without a policy.

use std::collections::{BTreeMap, BTreeSet};

use palisade_model::Model;

use super::names;

#[derive(Clone, Debug, Default, Model, PartialEq)]
#[model(pascal_case)]
pub struct Identities {
    /// Write access to a service and its sidecar, and read access to all services and nodes.
    #[field(unordered)]
    pub service_identities: Vec<ServiceIdentity>,
    /// Write access to a node, and read access to all services. Needs Consul 1.8.1.
    #[field(unordered)]
    pub node_identities: Vec<NodeIdentity>,
    /// Policies that Consul generates from a template. Needs Consul 1.17.
    #[field(unordered)]
    pub templated_policies: Vec<TemplatedPolicy>,
}

#[derive(Clone, Debug, Default, Model, PartialEq)]
#[model(pascal_case)]
#[access(modelled(service_name, datacenters))]
pub struct ServiceIdentity {
    /// The service to act as. The holder may register it and its sidecar proxy, and read all
    /// services and nodes.
    #[field(required, format = names::identity)]
    pub service_name: String,
    /// Where the identity applies. The default is everywhere.
    #[field(list)]
    pub datacenters: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Eq, Model, Ord, PartialEq, PartialOrd)]
#[model(pascal_case)]
#[access(modelled(node_name, datacenter))]
pub struct NodeIdentity {
    /// The node to act as. The holder may register it, and read all services.
    #[field(required, format = names::identity)]
    pub node_name: String,
    /// The one datacenter in which the identity gives rights.
    #[field(required)]
    pub datacenter: String,
}

#[derive(Clone, Debug, Default, Eq, Model, Ord, PartialEq, PartialOrd)]
#[model(pascal_case)]
#[access(modelled(template_name, template_variables, datacenters))]
pub struct TemplatedPolicy {
    /// The template, such as `builtin/service`.
    #[field(required)]
    pub template_name: String,
    /// What the template is filled in with.
    pub template_variables: Option<Variables>,
    /// Where the policy applies. The default is everywhere.
    #[field(list)]
    pub datacenters: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Eq, Model, Ord, PartialEq, PartialOrd)]
#[model(pascal_case)]
#[access(modelled(name))]
pub struct Variables {
    /// The name of the service, node or gateway.
    pub name: String,
}

impl Identities {
    /// Keeps the configuration's spelling: each list is taken from `written` if it equals the one
    /// in `self` once duplicates are merged.
    pub(super) fn spelled_as(mut self, written: &Self) -> Self {
        let (stored, merged) = (self.clone().merged(), written.clone().merged());
        if stored.service_identities == merged.service_identities {
            self.service_identities.clone_from(&written.service_identities);
        }
        if stored.node_identities == merged.node_identities {
            self.node_identities.clone_from(&written.node_identities);
        }
        if stored.templated_policies == merged.templated_policies {
            self.templated_policies.clone_from(&written.templated_policies);
        }
        self
    }

    /// As Consul stores them: each service, node and template once.
    pub fn merged(mut self) -> Self {
        let mut services: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for ServiceIdentity { service_name, datacenters } in self.service_identities {
            let merged = services.entry(service_name).or_insert_with(|| datacenters.clone());
            if merged.is_empty() || datacenters.is_empty() {
                merged.clear();
            } else {
                merged.extend(datacenters);
            }
        }
        let service = |(service_name, datacenters)| ServiceIdentity { service_name, datacenters };
        self.service_identities = services.into_iter().map(service).collect();
        self.node_identities.sort();
        self.node_identities.dedup();
        for policy in &mut self.templated_policies {
            policy.template_variables.take_if(|it| it.name.is_empty());
        }
        self.templated_policies.sort();
        self.templated_policies.dedup();
        self
    }
}
