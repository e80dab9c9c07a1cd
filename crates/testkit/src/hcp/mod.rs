//! A simulator of the parts of HCP that Consul clusters need. The service itself has closed, so it
//! follows HCP's published API definitions and was never compared with a real answer.

mod cloud;

use std::sync::{Arc, Mutex, MutexGuard};

pub use cloud::{CLIENT_ID, CLIENT_SECRET, Cloud, GOSSIP_KEY, PROJECT};

use crate::server::{Certificates, Transport};
use crate::{Project, Provider, Server};

pub struct Hcp {
    server: Server,
    cloud: Arc<Mutex<Cloud>>,
}

impl Hcp {
    pub fn start() -> Self {
        let cloud = Arc::new(Mutex::new(Cloud::default()));
        let served = cloud.clone();
        let transport = Transport::Tls(Certificates::generate());
        let server =
            Server::start_on(&transport, move |request| served.lock().unwrap().answer(&request));
        Self { server, cloud }
    }

    /// A new Terraform project whose provider talks to this simulator.
    pub fn project(&self) -> Project {
        Project::new(Provider::HCP)
            .env("HCP_AUTH_URL", self.server.url())
            .env("HCP_API_ADDRESS", self.server.address())
            .env("HCP_AUTH_TLS", "insecure")
            .env("HCP_API_TLS", "insecure")
            .env("HCP_CLIENT_ID", CLIENT_ID)
            .env("HCP_CLIENT_SECRET", CLIENT_SECRET)
    }

    /// What it holds, to look at or to change.
    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }
}
