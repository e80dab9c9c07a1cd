//! `/v1/peering`. All simulators in a process can reach each other, and a change reaches the peer
//! at once.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use uuid::Uuid;

use super::values::{has, remove, text};
use super::{Call, Outcome, Refusal, Release, indexed};
use crate::server::Reply;

const AUTHORITY: &str = "the simulator has no certificates";

/// Every cluster's peerings, by `CLUSTER/PARTITION/NAME`.
static NETWORK: Mutex<BTreeMap<String, Peering>> = Mutex::new(BTreeMap::new());

struct Peering {
    shown: Value,
    /// The secret of the latest peering token, until it is used.
    secret: Option<String>,
}

impl Call<'_> {
    pub(super) fn list_peerings(&self) -> Outcome {
        let folder = self.peering_path("")?;
        self.caller.require(&[("operator", "", "read")])?;
        let network = NETWORK.lock();
        let own = network.iter().filter(|(path, _)| path.starts_with(&folder));
        Ok(indexed(Reply::json(200, &own.map(|(_, it)| it.shown.clone()).collect()), 1))
    }

    /// The real server may not know the `peering` rule, so `operator` stands for it.
    pub(super) fn peering(&self, name: &str) -> Outcome {
        let method = self.request.method.as_str();
        self.caller.require(&[("operator", "", if method == "GET" { "read" } else { "write" })])?;
        match (method, name) {
            ("POST", "token") => self.generate_token(),
            ("POST", "establish") => self.establish(),
            ("GET", _) => match NETWORK.lock().get(&self.peering_path(name)?) {
                Some(peering) => Ok(indexed(Reply::json(200, &peering.shown), 1)),
                None => Err(Refusal::new(404, format!("Peering not found for {name:?}"))),
            },
            ("DELETE", _) => {
                end(&self.peering_path(name)?);
                Ok(Reply::empty(200))
            }
            _ => Err(Refusal::method(method)),
        }
    }

    /// A second token takes the place of the first, and changes nothing else.
    fn generate_token(&self) -> Outcome {
        let body = self.request.json();
        let (path, new) = self.new_peering(&body)?;
        let mut network = NETWORK.lock();
        let peering = network.entry(path).or_insert(new);
        if has(&peering.shown, "PeerServerAddresses") {
            return Err(name_taken(&body, "there is already an established peering"));
        }
        peering.secret = Some(Uuid::new_v4().to_string());
        let token = json!({
            "CA": [AUTHORITY],
            "ManualServerAddresses": body["ServerExternalAddresses"],
            "ServerAddresses": ["127.0.0.1:8503"],
            "ServerName": format!("server.{}.peering.{}.consul", self.site.datacenter, self.cluster_id),
            "PeerID": peering.shown["ID"],
            "EstablishmentSecret": peering.secret,
            "Remote": {"Partition": "", "Datacenter": self.site.datacenter},
        });
        Ok(Reply::json(200, &json!({"PeeringToken": BASE64_STANDARD.encode(token.to_string())})))
    }

    /// The peering is written first, and stays so even if the other side then refuses the token.
    fn establish(&self) -> Outcome {
        let body = self.request.json();
        let token = BASE64_STANDARD.decode(text(&body, "PeeringToken")).unwrap_or_default();
        let token: Value = serde_json::from_slice(&token).map_err(|_| {
            Refusal::new(500, "invalid character '\\u009e' looking for beginning of value")
        })?;
        let (path, new) = self.new_peering(&body)?;
        let mut network = NETWORK.lock();
        if network.get(&path).is_some_and(|it| !has(&it.shown, "PeerServerAddresses")) {
            return Err(name_taken(&body, "there is an existing peering expecting to be dialed"));
        }
        let dialer = &mut network.entry(path.clone()).or_insert(new).shown;
        set_meta(dialer, &body);
        dialer["PeerID"] = token["PeerID"].clone();
        dialer["PeerCAPems"] = token["CA"].clone();
        dialer["PeerServerName"] = token["ServerName"].clone();
        dialer["PeerServerAddresses"] = token["ServerAddresses"].clone();
        dialer["Remote"] = token["Remote"].clone();

        let secret = token["EstablishmentSecret"].as_str();
        let Some(acceptor) = network.values_mut().find(|it| {
            it.secret.is_some()
                && it.secret.as_deref() == secret
                && it.shown["State"] != "TERMINATED"
        }) else {
            let cause =
                "a new peering token must be generated: invalid peering establishment secret";
            return Err(Refusal::new(403, cause));
        };
        acceptor.secret = None;
        acceptor.shown["State"] = json!("ACTIVE");
        acceptor.shown["PeerCAPems"] = json!([AUTHORITY]);
        acceptor.shown["Remote"]["Datacenter"] = json!(self.site.datacenter);
        if let Some(dialer) = network.get_mut(&path) {
            // The stream of a peering that was ended does not start again.
            let was_ended = dialer.shown["State"] == "TERMINATED";
            dialer.shown["State"] = json!(if was_ended { "ESTABLISHING" } else { "ACTIVE" });
        }
        Ok(Reply::json(200, &json!({})))
    }

    fn new_peering(&self, body: &Value) -> Result<(String, Peering), Refusal> {
        let name = text(body, "PeerName");
        if !name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-') {
            let rule = "a valid peering name must consist of lower case alphanumeric characters \
                        or '-', and must start and end with an alphanumeric character";
            return Err(Refusal::new(500, format!("{name} is not a valid peer name: {rule}")));
        }
        let mut shown = json!({
            "ID": Uuid::new_v4().to_string(), "Name": name, "State": "PENDING", "StreamStatus": {},
            "Remote": {"Partition": "", "Datacenter": ""}, "CreateIndex": 1, "ModifyIndex": 1,
        });
        set_meta(&mut shown, body);
        if self.release == Release::Enterprise {
            shown["Partition"] = json!(self.place()?.partition);
        }
        Ok((self.peering_path(name)?, Peering { shown, secret: None }))
    }

    fn peering_path(&self, name: &str) -> Result<String, Refusal> {
        // Peerings ignore `?ns=`, also in the community edition.
        let is_plain = self.release != Release::Enterprise && self.param("partition").is_none();
        let partition = if is_plain { "default".into() } else { self.place()?.partition };
        Ok(format!("{}/{partition}/{name}", self.cluster_id))
    }
}

/// Deletes one side, and tells the other.
fn end(path: &str) {
    let mut network = NETWORK.lock();
    let Some(Peering { shown: gone, .. }) = network.remove(path) else { return };
    for Peering { shown: other, .. } in network.values_mut() {
        let is_other_side = other["ID"] == gone["PeerID"] || other["PeerID"] == gone["ID"];
        if is_other_side && gone["State"] == "ACTIVE" && other["State"] == "ACTIVE" {
            other["State"] = json!("TERMINATED");
        }
    }
}

fn set_meta(peering: &mut Value, body: &Value) {
    remove(peering, &["Meta"]);
    if body["Meta"].as_object().is_some_and(|meta| !meta.is_empty()) {
        peering["Meta"] = body["Meta"].clone();
    }
}

fn name_taken(body: &Value, cause: &str) -> Refusal {
    Refusal::new(500, format!("cannot create peering with name: {}; {cause}", body["PeerName"]))
}
