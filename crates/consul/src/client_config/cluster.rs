//! The facts about a cluster that a joining client must share.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use palisade_model::Json;
use serde::Deserialize;

use crate::{Consul, Refusal, Says};

const SERF_ALIVE: u8 = 1;
const SERF_FAILED: u8 = 4;

pub(super) struct Cluster {
    pub gossip_key: String,
    pub datacenter: String,
    pub primary_datacenter: String,
    pub servers: Vec<SocketAddr>,
    /// The agent's `DebugConfig`. Its keys vary between releases, so any of them may be missing.
    pub settings: Json,
}

impl Cluster {
    pub fn read(consul: &Consul) -> Result<Self> {
        let pools = keyring(consul)?;
        let mut agent: Json = match consul.get("/v1/agent/self").fetch() {
            Err(error) if error.status() == Some(403) => {
                bail!(
                    "the token may not read the agent; it needs `agent_prefix \"\" {{ policy = \"read\" }}`"
                )
            }
            outcome => outcome?,
        };
        let text = |at| agent.pointer(at).and_then(Json::as_str).filter(|it| !it.is_empty());
        let datacenter = text("/Config/Datacenter").context("the agent names no datacenter")?;
        let wanted = consul.datacenter("")?;
        ensure!(
            wanted == datacenter,
            "the provider's agent is in {datacenter}, and knows only that datacenter's join \
             addresses; give the provider the address of an agent in {wanted}"
        );
        let pool = pools.iter().find(|it| !it.wan && it.segment.is_empty());
        Ok(Self {
            gossip_key: pool.context("Consul lists no LAN keyring")?.primary_key()?.to_owned(),
            primary_datacenter: text("/DebugConfig/PrimaryDatacenter").unwrap_or(datacenter).into(),
            datacenter: wanted,
            servers: servers(consul)?,
            settings: agent.get_mut("DebugConfig").map(Json::take).unwrap_or_default(),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pool {
    #[serde(rename = "WAN")]
    wan: bool,
    #[serde(default)]
    segment: String,
    /// How many agents hold each key.
    keys: BTreeMap<String, u64>,
    primary_keys: Option<BTreeMap<String, u64>>,
}

impl Pool {
    fn primary_key(&self) -> Result<&str> {
        if let Some((key, _)) = self.primary_keys.iter().flatten().max_by_key(|(_, users)| **users)
        {
            return Ok(key);
        }
        match self.keys.keys().collect::<Vec<_>>().as_slice() {
            [only] => Ok(only),
            keys => bail!(
                "the keyring holds {} keys, and this version of Consul does not say which is \
                 primary. Finish the rotation with `consul keyring -remove`, or upgrade Consul",
                keys.len()
            ),
        }
    }
}

fn keyring(consul: &Consul) -> Result<Vec<Pool>> {
    match consul.get("/v1/operator/keyring").query("local-only", true).fetch() {
        Err(error) if error.says(Refusal::GossipUnencrypted) => {
            bail!(
                "gossip encryption is off in this cluster, so it has no key; set `encrypt` on its agents"
            )
        }
        Err(error) if error.says(Refusal::PermissionDenied) => {
            bail!("the token may not read the gossip key; it needs the rule `keyring = \"read\"`")
        }
        outcome => Ok(outcome?),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Member {
    addr: IpAddr,
    port: u16,
    status: u8,
    tags: BTreeMap<String, String>,
}

fn servers(consul: &Consul) -> Result<Vec<SocketAddr>> {
    let members: Vec<Member> = consul.get("/v1/agent/members").fetch()?;
    // A server that is only down stays in the list, so that a restart changes no plan.
    let mut servers: Vec<_> = (members.iter())
        .filter(|it| matches!(it.status, SERF_ALIVE | SERF_FAILED))
        .filter(|it| it.tags.get("role").is_some_and(|role| role == "consul"))
        .map(|it| SocketAddr::new(it.addr, it.port))
        .collect();
    ensure!(
        !servers.is_empty(),
        "no server is visible to the token; it needs `node_prefix \"\" {{ policy = \"read\" }}`"
    );
    servers.sort();
    Ok(servers)
}
