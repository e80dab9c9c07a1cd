//! What a peering token says. It is JSON in base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_model::Json;

use crate::values::{member_text, set_member};

pub struct Invitation(Json);

impl Invitation {
    /// `None` for text that is no token, which Consul refuses before it changes anything.
    pub fn read(token: &str) -> Option<Self> {
        let json: Json =
            serde_json::from_slice(&BASE64_STANDARD.decode(token.trim()).ok()?).ok()?;
        json.is_object().then_some(Self(json))
    }

    /// The id of the peering in the cluster that made the token.
    pub fn peer_id(&self) -> &str {
        member_text(&self.0, "PeerID")
    }

    /// The same token, naming these CA certificates.
    pub fn with_authorities(mut self, authorities: &[String]) -> String {
        set_member(&mut self.0, "CA", authorities);
        BASE64_STANDARD.encode(self.0.to_string())
    }
}
