//! Blocks that name another object. Only `href` is written; the PCE may add the rest.

use palisade_model::Model;

use crate::fields::{Deletion, External, History};
use crate::policy::{Fqdn, IpRange};
use crate::{Href, kind};

/// An object that Terraform does not manage.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct Reference {
    /// The object's href on the PCE. One of the active policy means the same as its draft's.
    #[field(required, format = |text| Ok(Href::from(text).draft().into()))]
    pub href: Href,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct LabelRef {
    /// The `href` of an `illumio-core_label`.
    #[field(required, format = |text| kind::LABEL.format(text), refers_to = "illumio-core_label.href")]
    pub href: Href,
    /// The label's key, such as `role` or `env`, where the PCE reports it.
    #[field(computed)]
    pub key: String,
    /// The label's value, such as `web`, where the PCE reports it.
    #[field(volatile)]
    pub value: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct LabelGroupRef {
    /// The `href` of an `illumio-core_label_group`.
    #[field(required, format = |text| kind::LABEL_GROUP.format(text), refers_to = "illumio-core_label_group.href")]
    pub href: Href,
    /// The key that all the group's labels have, where the PCE reports it.
    #[field(computed)]
    pub key: String,
    /// The group's name, where the PCE reports it.
    #[field(volatile)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct WorkloadRef {
    /// The `href` of a managed or an unmanaged workload.
    #[field(required, format = |text| kind::WORKLOAD.format(text), refers_to = "illumio-core_unmanaged_workload.href")]
    pub href: Href,
    /// The workload's name in the web console, where the PCE reports it.
    #[field(volatile)]
    pub name: String,
    /// The workload's hostname, where the PCE reports it.
    #[field(volatile)]
    pub hostname: String,
    /// Whether the workload has been deleted.
    #[field(volatile)]
    pub deleted: bool,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct ServiceRef {
    /// The `href` of an `illumio-core_service`.
    #[field(required, format = |text| kind::SERVICE.format(text), refers_to = "illumio-core_service.href")]
    pub href: Href,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct UserGroupRef {
    /// The group's href, which ends in its SID.
    #[field(required, format = |text| kind::USER_GROUP.format(text))]
    pub href: Href,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct VirtualServiceRef {
    /// The virtual service's href, draft or active.
    #[field(required, format = |text| kind::VIRTUAL_SERVICE.format(text), refers_to = "illumio-core_virtual_service.href")]
    pub href: Href,
    /// The virtual service's name, where the PCE reports it.
    #[field(volatile)]
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(href))]
pub struct IpListRef {
    /// The `href` of an `illumio-core_ip_list`.
    #[field(required, format = |text| kind::IP_LIST.format(text), refers_to = "illumio-core_ip_list.href")]
    pub href: Href,
    /// The IP list's name, where the PCE reports it.
    #[field(volatile)]
    pub name: String,
    /// The IP list's description, where the PCE reports it.
    #[field(volatile)]
    pub description: String,
    /// The addresses in the IP list, where the PCE reports them.
    #[field(volatile)]
    pub ip_ranges: Vec<IpRange>,
    /// The domain names in the IP list, where the PCE reports them.
    #[field(volatile)]
    pub fqdns: Vec<Fqdn>,
    #[field(flatten, output)]
    pub external: External,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}
