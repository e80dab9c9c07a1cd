//! The flags of every command that judges intentions.

use anyhow::Result;
use clap::{Args, ValueEnum};
use palisade_access::review::Reading;
use palisade_consul::Consul;
use palisade_consul::access::{Action, ConsulSystem};

#[derive(Args, Default)]
pub struct MeshFlags {
    /// What Consul does where no intention matches [default: as the agent says]
    #[arg(long, value_name = "POLICY")]
    default_policy: Option<Policy>,
    #[command(flatten)]
    connection: palisade_consul::ConnectionFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Policy {
    Allow,
    Deny,
}

impl MeshFlags {
    pub fn connect(&self) -> Result<Consul> {
        self.connection.connect()
    }

    pub fn default_policy(&self) -> Option<Action> {
        self.default_policy.map(|it| if it == Policy::Allow { Action::Allow } else { Action::Deny })
    }

    pub fn system(&self, reading: Reading) -> Result<ConsulSystem> {
        let (flags, scope) = (self.connection.provider_settings()?, self.connection.scope());
        Ok(ConsulSystem { reading, flags, scope, default_policy: self.default_policy() })
    }
}
