use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Codec, Json, Model, Schema};
use palisade_plugin::{Context, DataSource};

use crate::Consul;

const NOT: Codec = Codec { encode: |json| json, decode: |json| (json == false).into() };
const FIRST: Codec =
    Codec { encode: |json| json, decode: |json| json.get(0).cloned().unwrap_or_default() };

const PORTS: [(&str, &str); 6] = [
    ("dns", "DNSPort"),
    ("http", "HTTPPort"),
    ("https", "HTTPSPort"),
    ("serf_lan", "SerfPortLAN"),
    ("serf_wan", "SerfPortWAN"),
    ("server", "ServerPort"),
];

/// Settings that later releases moved into a section: each with its old name, and a pointer to its
/// new place.
const MOVED: [(&str, &str); 15] = [
    ("ACLDefaultPolicy", "/ACLResolverSettings/ACLDefaultPolicy"),
    ("ACLDownPolicy", "/ACLResolverSettings/ACLDownPolicy"),
    ("ACLTokenTTL", "/ACLResolverSettings/ACLTokenTTL"),
    ("EnableSyslog", "/Logging/EnableSyslog"),
    ("EnableUI", "/UIConfig/Enabled"),
    ("LogLevel", "/Logging/LogLevel"),
    ("SyslogFacility", "/Logging/SyslogFacility"),
    ("UIDir", "/UIConfig/Dir"),
    ("CAFile", "/TLS/InternalRPC/CAFile"),
    ("CertFile", "/TLS/InternalRPC/CertFile"),
    ("ServerName", "/TLS/ServerName"),
    ("TLSMinVersion", "/TLS/InternalRPC/TLSMinVersion"),
    ("VerifyIncoming", "/TLS/InternalRPC/VerifyIncoming"),
    ("VerifyOutgoing", "/TLS/InternalRPC/VerifyOutgoing"),
    ("VerifyServerHostname", "/TLS/InternalRPC/VerifyServerHostname"),
];

/// Describes the settings of the agent that the provider talks to.
///
/// Consul makes no promise about these between versions. One that the agent does not report is
/// empty.
#[derive(Model)]
pub struct AgentSelf {
    /// The datacenter after a fixed prefix, as `agent-self-<datacenter>`.
    #[field(local)]
    id: String,
    /// The name of the agent's node in the catalog.
    #[field(api = "NodeName")]
    name: String,
    /// The datacenter of the agent that the provider talks to.
    #[field(api = "Datacenter")]
    datacenter: String,
    /// The release of Consul that the agent runs, such as `1.16.4`.
    #[field(api = "Version")]
    version: String,
    /// The suffix of that version, such as `beta1`.
    #[field(api = "VersionPrerelease")]
    version_prerelease: String,
    /// The Git commit from which the agent's Consul was built.
    #[field(api = "Revision")]
    version_revision: String,
    /// True if the agent is a server, and false if it is a client.
    #[field(api = "ServerMode")]
    server_mode: bool,
    /// Whether the agent runs with `-dev`, and so keeps its data only in memory.
    #[field(api = "DevMode")]
    dev_mode: bool,
    /// The datacenter that holds the authoritative ACLs (`primary_datacenter`).
    #[field(api = "PrimaryDatacenter")]
    acl_datacenter: String,
    /// Whether a request that no ACL rule covers is allowed or denied (`acl.default_policy`).
    #[field(api = "ACLDefaultPolicy")]
    acl_default_policy: String,
    /// How long the agent remembers that the servers have ACLs off, before it asks again.
    #[field(api = "ACLDisabledTTL")]
    acl_disabled_ttl: String,
    /// What the agent does with a token while the servers cannot resolve it (`acl.down_policy`).
    #[field(api = "ACLDownPolicy")]
    acl_down_policy: String,
    /// Whether the ACL checks that came with Consul 0.8 are on (`acl_enforce_version_8`). Newer
    /// releases lack the setting.
    #[field(api = "ACLEnforceVersion8")]
    acl_enforce_0_8_semantics: bool,
    /// How long the agent caches a token, and so may miss a change to it (`acl.token_ttl`).
    #[field(api = "ACLTokenTTL")]
    acl_ttl: String,
    /// The address at which the other nodes of the datacenter reach the agent (`advertise_addr`).
    #[field(api = "AdvertiseAddrLAN")]
    advertise_addr: String,
    /// The address at which the servers of other datacenters reach the agent
    /// (`advertise_addr_wan`).
    #[field(api = "AdvertiseAddrWAN")]
    advertise_addr_wan: String,
    /// The address on which the agent listens for traffic within the cluster (`bind_addr`).
    #[field(api = "BindAddr")]
    bind_addr: String,
    /// The first address on which the agent serves clients, over HTTP and DNS (`client_addr`).
    #[field(api = "ClientAddrs", codec = FIRST)]
    client_addr: String,
    /// The address on which the agent listens for gossip within its datacenter.
    #[field(api = "SerfBindAddrLAN")]
    serf_lan_bind_addr: String,
    /// The address on which a server listens for gossip between datacenters.
    #[field(api = "SerfBindAddrWAN")]
    serf_wan_bind_addr: String,
    /// The node's addresses by purpose, such as `lan` and `wan`.
    #[field(api = "TaggedAddresses")]
    tagged_addresses: BTreeMap<String, String>,
    /// Whether answers about nodes of other datacenters give their WAN addresses
    /// (`translate_wan_addrs`).
    #[field(api = "TranslateWANAddrs")]
    translate_wan_addrs: bool,
    /// How many servers must have joined before the first leader is elected (`bootstrap_expect`).
    #[field(api = "BootstrapExpect")]
    bootstrap_expect: i64,
    /// Whether the server may elect itself leader with no other server (`bootstrap`).
    #[field(api = "Bootstrap")]
    bootstrap_mode: bool,
    /// The least time for which a check must be critical before its service is deregistered.
    #[field(api = "CheckDeregisterIntervalMin")]
    check_deregister_interval_min: String,
    /// How often the agent looks for services to deregister because a check stayed critical.
    #[field(api = "CheckReapInterval")]
    check_reap_interval: String,
    /// How often the output of a check whose status stays the same is sent to the servers
    /// (`check_update_interval`).
    #[field(api = "CheckUpdateInterval")]
    check_update_interval: String,
    /// The folder in which the agent keeps its state (`data_dir`).
    #[field(api = "DataDir")]
    data_dir: String,
    /// The DNS servers that the agent asks for names outside Consul's domain (`recursors`).
    #[field(api = "DNSRecursors")]
    dns_recursors: Vec<String>,
    /// The DNS domain for which the agent answers, by default `consul.` (`domain`).
    #[field(api = "DNSDomain")]
    domain: String,
    /// The opposite of its `disable_anonymous_signature`.
    #[field(api = "DisableAnonymousSignature", codec = NOT)]
    enable_anonymous_signature: bool,
    /// Whether the agent sends network coordinates, by which results are sorted by nearness (the
    /// opposite of `disable_coordinates`).
    #[field(api = "DisableCoordinates", codec = NOT)]
    enable_coordinates: bool,
    /// Whether the agent runs commands from `consul exec` (the opposite of `disable_remote_exec`).
    #[field(api = "DisableRemoteExec", codec = NOT)]
    enable_remote_exec: bool,
    /// The opposite of its `disable_update_check`.
    #[field(api = "DisableUpdateCheck", codec = NOT)]
    enable_update_check: bool,
    /// Whether the agent's debugging features, such as profiling, are on (`enable_debug`).
    #[field(api = "EnableDebug")]
    enable_debug: bool,
    /// Whether the agent also writes its log to syslog (`enable_syslog`).
    #[field(api = "EnableSyslog")]
    enable_syslog: bool,
    /// Whether the agent serves Consul's web UI on its HTTP port.
    #[field(api = "EnableUI")]
    enable_ui: bool,
    /// The opposite of its `skip_leave_on_interrupt`.
    #[field(api = "SkipLeaveOnInt", codec = NOT)]
    leave_on_int: bool,
    /// Whether the agent leaves the cluster gracefully on SIGTERM (`leave_on_terminate`).
    #[field(api = "LeaveOnTerm")]
    leave_on_term: bool,
    /// The least severe messages that the agent logs, such as `INFO` (`log_level`).
    #[field(api = "LogLevel")]
    log_level: String,
    /// The file to which the agent writes its process id, if any (`pid_file`).
    #[field(api = "PidFile")]
    pid_file: String,
    /// The version of Consul's own protocol that the agent speaks to others (`protocol`).
    #[field(api = "RPCProtocol")]
    protocol_version: i64,
    /// How long a failed node stays a member of the datacenter before it is removed
    /// (`reconnect_timeout`).
    #[field(api = "ReconnectTimeoutLAN")]
    reconnect_timeout_lan: String,
    /// How long a failed server stays a member of the WAN pool before it is removed
    /// (`reconnect_timeout_wan`).
    #[field(api = "ReconnectTimeoutWAN")]
    reconnect_timeout_wan: String,
    /// Whether the agent joins the cluster again at a start, though it had left
    /// (`rejoin_after_leave`).
    #[field(api = "RejoinAfterLeave")]
    rejoin_after_leave: bool,
    /// The addresses that the agent tries until it has joined its datacenter (`retry_join`).
    #[field(api = "RetryJoinLAN")]
    retry_join: Vec<String>,
    /// The addresses that a server tries until it has joined the other datacenters
    /// (`retry_join_wan`).
    #[field(api = "RetryJoinWAN")]
    retry_join_wan: Vec<String>,
    /// How many times the agent tries `retry_join` before it exits; 0 means no limit (`retry_max`).
    #[field(api = "RetryJoinMaxAttemptsLAN")]
    retry_max_attempts: i64,
    /// How many times a server tries `retry_join_wan` before it exits; 0 means no limit
    /// (`retry_max_wan`).
    #[field(api = "RetryJoinMaxAttemptsWAN")]
    retry_max_attempts_wan: i64,
    /// The name that stands in for the node's name when its TLS certificate is checked
    /// (`server_name`).
    #[field(api = "ServerName")]
    server_name: String,
    /// The shortest time to live that a session may ask for (`session_ttl_min`).
    #[field(api = "SessionTTLMin")]
    session_ttl_min: String,
    /// The addresses that the agent tries once at its start, to join its datacenter (`start_join`).
    #[field(api = "StartJoinAddrsLAN")]
    start_join: Vec<String>,
    /// The addresses that a server tries once at its start, to join the other datacenters
    /// (`start_join_wan`).
    #[field(api = "StartJoinAddrsWAN")]
    start_join_wan: Vec<String>,
    /// The syslog facility under which the agent logs, such as `LOCAL0` (`syslog_facility`).
    #[field(api = "SyslogFacility")]
    syslog_facility: String,
    /// The path, on the agent's host, of the CA certificate that it trusts (`ca_file`).
    #[field(api = "CAFile")]
    tls_ca_file: String,
    /// The path, on the agent's host, of the certificate that it presents (`cert_file`).
    #[field(api = "CertFile")]
    tls_cert_file: String,
    /// The oldest version of TLS that the agent accepts (`tls_min_version`).
    #[field(api = "TLSMinVersion")]
    tls_min_version: String,
    /// Whether callers must present a certificate from the agent's CA (`verify_incoming`).
    #[field(api = "VerifyIncoming")]
    tls_verify_incoming: bool,
    /// Whether the agent uses TLS to other agents, and checks their certificates
    /// (`verify_outgoing`).
    #[field(api = "VerifyOutgoing")]
    tls_verify_outgoing: bool,
    /// Whether a server's certificate must name `server.<datacenter>.<domain>`
    /// (`verify_server_hostname`).
    #[field(api = "VerifyServerHostname")]
    tls_verify_server_hostname: bool,
    /// The folder from which the agent serves a UI in place of the built-in one (`ui_dir`).
    #[field(api = "UIDir")]
    ui_dir: String,
    /// Its `dns`, `http`, `https`, `serf_lan`, `serf_wan` and `server` ports; -1 for one that is off.
    #[field(local)]
    ports: BTreeMap<String, i64>,
    #[field(flatten, local)]
    retired: Retired,
}

/// Attributes of upstream's schema that have had no value since Consul 1.0.
#[derive(Model)]
struct Retired {
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    addresses: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    advertise_addrs: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    dns: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    performance: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    retry_join_ec2: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    retry_join_gce: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    telemetry: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    unix_sockets: BTreeMap<String, String>,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    atlas_join: bool,
    /// Always empty. It exists so that configurations written for hashicorp/consul still load.
    tls_key_file: String,
}

impl DataSource for AgentSelf {
    type Client = Consul;
    const NAME: &'static str = "consul_agent_self";
    const DEPRECATED: Option<&'static str> = Some("Use `consul_agent_config`.");

    fn table() -> Schema {
        Self::schema().clone().into_lookup(&[])
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer: Json = cx.client.get("/v1/agent/self").fetch()?;
        let sections =
            ["DebugConfig", "Config"].into_iter().filter_map(|name| answer.get(name)?.as_object());
        let moved = MOVED.iter().filter_map(|(name, place)| {
            Some(((*name).to_owned(), answer.get("DebugConfig")?.pointer(place)?.clone()))
        });
        let settings: Json = sections.flat_map(Clone::clone).chain(moved).collect();

        let agent = Self::from_api(&settings)?;
        let ports = PORTS
            .iter()
            .filter_map(|(name, key)| Some(((*name).into(), settings.get(key)?.as_i64()?)));
        Ok(Self { id: format!("agent-self-{}", agent.datacenter), ports: ports.collect(), ..agent })
    }
}
