//! Blocks that name another object. Only `href` is written; the PCE may add the rest.

use palisade_model::Model;

use crate::fields::{Deletion, External, History};
use crate::kind;
use crate::policy::{Fqdn, IpRange};

/// An object that Terraform does not manage.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct Reference {
    /// Its href.
    #[field(required, format = |text| Ok(crate::href::draft(text)))]
    pub href: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct LabelRef {
    /// The label's href.
    #[field(required, format = |text| kind::LABEL.parse(text), refers_to = "illumio-core_label.href")]
    pub href: String,
    /// The label's key.
    #[field(computed)]
    pub key: String,
    /// The label's value.
    #[field(volatile)]
    pub value: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct LabelGroupRef {
    /// The label group's href.
    #[field(required, format = |text| kind::LABEL_GROUP.parse(text), refers_to = "illumio-core_label_group.href")]
    pub href: String,
    /// The label group's key.
    #[field(computed)]
    pub key: String,
    /// The label group's name.
    #[field(volatile)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct WorkloadRef {
    /// The workload's href.
    #[field(required, format = |text| kind::WORKLOAD.parse(text), refers_to = "illumio-core_unmanaged_workload.href")]
    pub href: String,
    /// The workload's name.
    #[field(volatile)]
    pub name: String,
    /// The workload's hostname.
    #[field(volatile)]
    pub hostname: String,
    /// Whether the workload has been deleted.
    #[field(volatile)]
    pub deleted: bool,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct ServiceRef {
    /// The service's href.
    #[field(required, format = |text| kind::SERVICE.parse(text), refers_to = "illumio-core_service.href")]
    pub href: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct UserGroupRef {
    /// The group's href, which ends in its SID.
    #[field(required, format = |text| kind::USER_GROUP.parse(text))]
    pub href: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct VirtualServiceRef {
    /// The virtual service's href, draft or active.
    #[field(required, format = |text| kind::VIRTUAL_SERVICE.parse(text), refers_to = "illumio-core_virtual_service.href")]
    pub href: String,
    /// The virtual service's name.
    #[field(volatile)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct IpListRef {
    /// The IP list's href.
    #[field(required, format = |text| kind::IP_LIST.parse(text), refers_to = "illumio-core_ip_list.href")]
    pub href: String,
    /// The IP list's name.
    #[field(volatile)]
    pub name: String,
    /// The IP list's description.
    #[field(volatile)]
    pub description: String,
    /// The IP list's ranges.
    #[field(volatile)]
    pub ip_ranges: Vec<IpRange>,
    /// The IP list's domain names.
    #[field(volatile)]
    pub fqdns: Vec<Fqdn>,
    #[field(flatten, output)]
    pub external: External,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}
