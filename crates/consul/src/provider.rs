//! The provider block, and the list of its types.

use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Catalog, Interrupt, Provider};

use crate::login::{self, Login};
use crate::{Connection, Consul, Scope};

/// Manages Consul. It takes the place of hashicorp/consul with no change to configuration or state.
#[derive(Model)]
pub struct ConsulProvider {
    #[field(flatten)]
    connection: Connection,
    #[field(flatten)]
    login: Login,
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
        self.login.perform(&mut consul)?;
        // Only now, since the auth method need not be in this namespace.
        Ok(consul.within(Scope { namespace: self.connection.namespace, ..Scope::default() }))
    }

    fn disconnect(consul: &Consul) {
        login::log_out(consul);
    }
}
