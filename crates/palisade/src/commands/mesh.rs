//! The flags of every command that judges intentions.

use anyhow::Result;
use clap::{Args, ValueEnum};
use palisade_consul::Consul;
use palisade_consul::mesh::reach::Mesh;

#[derive(Args)]
pub struct MeshFlags {
    /// What Consul does where no intention matches [default: as the agent says]
    #[arg(long, value_name = "POLICY")]
    default_policy: Option<Policy>,
    #[command(flatten)]
    connection: palisade_acl::Connection,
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

    /// `mesh`, with the default policy that the user gave.
    pub fn settled(&self, mut mesh: Mesh) -> Mesh {
        mesh.allows_by_default =
            self.default_policy.map(|it| it == Policy::Allow).or(mesh.allows_by_default);
        mesh
    }
}
