//! A peering as Consul holds it, reduced to what decides whether it may be touched.

use std::collections::BTreeMap;

use palisade_model::Model;

#[derive(Default, Model)]
#[model(pascal_case)]
pub struct Link {
    state: String,
    pub meta: BTreeMap<String, String>,
    /// Its id in the other cluster. Only the side that dials knows it.
    #[field(api = "PeerID")]
    pub peer_id: String,
    #[field(api = "PeerCAPems")]
    pub authorities: Vec<String>,
    peer_server_addresses: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// No dial has been accepted yet, so deleting it cuts nothing.
    Pending,
    /// Calls may cross it, even while the servers cannot reach each other.
    Live,
    /// The other cluster deleted it. It cannot be resumed, and has to be created again.
    Ended,
}

impl Link {
    pub fn stage(&self) -> Stage {
        Stage::of(&self.state)
    }

    pub fn is_connected(&self) -> bool {
        self.state == "ACTIVE"
    }

    pub fn dials(&self) -> bool {
        !self.peer_server_addresses.is_empty()
    }
}

impl Stage {
    pub fn of(state: &str) -> Self {
        match state {
            "PENDING" => Self::Pending,
            "TERMINATED" => Self::Ended,
            _ => Self::Live,
        }
    }
}
