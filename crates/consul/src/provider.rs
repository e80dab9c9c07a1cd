//! The provider block, and the list of its types.

use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Catalog, Interrupt, Provider};

use crate::login::{self, Login};
use crate::{Connection, Consul, OnExisting, Scope};

/// Manages Consul. It takes the place of hashicorp/consul with no change to configuration or state.
#[derive(Model)]
pub struct ConsulProvider {
    #[field(flatten)]
    connection: Connection,
    #[field(flatten)]
    login: Login,
    /// What creating a config entry, service, node or catalog entry does if it exists with other
    /// content: `fail`, the default, or `overwrite`, as hashicorp/consul does.
    on_existing: OnExisting,
}

impl Provider for ConsulProvider {
    type Client = Consul;

    fn register(catalog: &mut Catalog<Consul>) {
        crate::acl::register(catalog);
        crate::catalog::register(catalog);
        crate::kv::register(catalog);
        crate::client_config::register(catalog);
        crate::mesh::register(catalog);
        crate::operator::register(catalog);
        crate::peering::register(catalog);
        crate::tenancy::register(catalog);
    }

    fn connect(self, interrupt: Interrupt) -> Result<Consul> {
        let mut consul = Consul::connect(&self.connection, interrupt)?;
        consul.on_existing = self.on_existing;
        self.login.perform(&mut consul)?;
        // The namespace is set after the login, because the auth method may be in another one.
        Ok(consul.within(Scope { namespace: self.connection.namespace, ..Scope::default() }))
    }

    fn disconnect(consul: &Consul) {
        login::log_out(consul);
    }
}
