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

/// Settings that later versions moved into a section: the name before, and the place after.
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
    /// `agent-self-<datacenter>`.
    #[field(local)]
    id: String,
    /// The node's name.
    #[field(api = "NodeName")]
    name: String,
    /// The agent's datacenter.
    #[field(api = "Datacenter")]
    datacenter: String,
    /// Its version of Consul.
    #[field(api = "Version")]
    version: String,
    /// The suffix of that version, such as `beta1`.
    #[field(api = "VersionPrerelease")]
    version_prerelease: String,
    /// The commit that it was built from.
    #[field(api = "Revision")]
    version_revision: String,
    /// Whether it is a server.
    #[field(api = "ServerMode")]
    server_mode: bool,
    /// Whether it runs with `-dev`.
    #[field(api = "DevMode")]
    dev_mode: bool,
    /// Its `primary_datacenter`.
    #[field(api = "PrimaryDatacenter")]
    acl_datacenter: String,
    /// Its `acl.default_policy`.
    #[field(api = "ACLDefaultPolicy")]
    acl_default_policy: String,
    /// How long it remembers that ACLs are off.
    #[field(api = "ACLDisabledTTL")]
    acl_disabled_ttl: String,
    /// Its `acl.down_policy`.
    #[field(api = "ACLDownPolicy")]
    acl_down_policy: String,
    /// Its `acl_enforce_version_8`.
    #[field(api = "ACLEnforceVersion8")]
    acl_enforce_0_8_semantics: bool,
    /// Its `acl.token_ttl`.
    #[field(api = "ACLTokenTTL")]
    acl_ttl: String,
    /// Its `advertise_addr`.
    #[field(api = "AdvertiseAddrLAN")]
    advertise_addr: String,
    /// Its `advertise_addr_wan`.
    #[field(api = "AdvertiseAddrWAN")]
    advertise_addr_wan: String,
    /// Its `bind_addr`.
    #[field(api = "BindAddr")]
    bind_addr: String,
    /// The first of its `client_addr`.
    #[field(api = "ClientAddrs", codec = FIRST)]
    client_addr: String,
    /// Where it listens for LAN gossip.
    #[field(api = "SerfBindAddrLAN")]
    serf_lan_bind_addr: String,
    /// Where it listens for WAN gossip.
    #[field(api = "SerfBindAddrWAN")]
    serf_wan_bind_addr: String,
    /// Its `tagged_addresses`.
    #[field(api = "TaggedAddresses")]
    tagged_addresses: BTreeMap<String, String>,
    /// Its `translate_wan_addrs`.
    #[field(api = "TranslateWANAddrs")]
    translate_wan_addrs: bool,
    /// Its `bootstrap_expect`.
    #[field(api = "BootstrapExpect")]
    bootstrap_expect: i64,
    /// Its `bootstrap`.
    #[field(api = "Bootstrap")]
    bootstrap_mode: bool,
    /// The least time for which a check must be critical before its service is deregistered.
    #[field(api = "CheckDeregisterIntervalMin")]
    check_deregister_interval_min: String,
    /// How often it looks for such services.
    #[field(api = "CheckReapInterval")]
    check_reap_interval: String,
    /// Its `check_update_interval`.
    #[field(api = "CheckUpdateInterval")]
    check_update_interval: String,
    /// Its `data_dir`.
    #[field(api = "DataDir")]
    data_dir: String,
    /// Its `recursors`.
    #[field(api = "DNSRecursors")]
    dns_recursors: Vec<String>,
    /// Its `domain`.
    #[field(api = "DNSDomain")]
    domain: String,
    /// The opposite of its `disable_anonymous_signature`.
    #[field(api = "DisableAnonymousSignature", codec = NOT)]
    enable_anonymous_signature: bool,
    /// The opposite of its `disable_coordinates`.
    #[field(api = "DisableCoordinates", codec = NOT)]
    enable_coordinates: bool,
    /// The opposite of its `disable_remote_exec`.
    #[field(api = "DisableRemoteExec", codec = NOT)]
    enable_remote_exec: bool,
    /// The opposite of its `disable_update_check`.
    #[field(api = "DisableUpdateCheck", codec = NOT)]
    enable_update_check: bool,
    /// Its `enable_debug`.
    #[field(api = "EnableDebug")]
    enable_debug: bool,
    /// Its `enable_syslog`.
    #[field(api = "EnableSyslog")]
    enable_syslog: bool,
    /// Whether it serves the UI.
    #[field(api = "EnableUI")]
    enable_ui: bool,
    /// The opposite of its `skip_leave_on_interrupt`.
    #[field(api = "SkipLeaveOnInt", codec = NOT)]
    leave_on_int: bool,
    /// Its `leave_on_terminate`.
    #[field(api = "LeaveOnTerm")]
    leave_on_term: bool,
    /// Its `log_level`.
    #[field(api = "LogLevel")]
    log_level: String,
    /// Its `pid_file`.
    #[field(api = "PidFile")]
    pid_file: String,
    /// Its `protocol`.
    #[field(api = "RPCProtocol")]
    protocol_version: i64,
    /// Its `reconnect_timeout`.
    #[field(api = "ReconnectTimeoutLAN")]
    reconnect_timeout_lan: String,
    /// Its `reconnect_timeout_wan`.
    #[field(api = "ReconnectTimeoutWAN")]
    reconnect_timeout_wan: String,
    /// Its `rejoin_after_leave`.
    #[field(api = "RejoinAfterLeave")]
    rejoin_after_leave: bool,
    /// Its `retry_join`.
    #[field(api = "RetryJoinLAN")]
    retry_join: Vec<String>,
    /// Its `retry_join_wan`.
    #[field(api = "RetryJoinWAN")]
    retry_join_wan: Vec<String>,
    /// Its `retry_max`.
    #[field(api = "RetryJoinMaxAttemptsLAN")]
    retry_max_attempts: i64,
    /// Its `retry_max_wan`.
    #[field(api = "RetryJoinMaxAttemptsWAN")]
    retry_max_attempts_wan: i64,
    /// Its `server_name`.
    #[field(api = "ServerName")]
    server_name: String,
    /// Its `session_ttl_min`.
    #[field(api = "SessionTTLMin")]
    session_ttl_min: String,
    /// Its `start_join`.
    #[field(api = "StartJoinAddrsLAN")]
    start_join: Vec<String>,
    /// Its `start_join_wan`.
    #[field(api = "StartJoinAddrsWAN")]
    start_join_wan: Vec<String>,
    /// Its `syslog_facility`.
    #[field(api = "SyslogFacility")]
    syslog_facility: String,
    /// Its `ca_file`.
    #[field(api = "CAFile")]
    tls_ca_file: String,
    /// Its `cert_file`.
    #[field(api = "CertFile")]
    tls_cert_file: String,
    /// Its `tls_min_version`.
    #[field(api = "TLSMinVersion")]
    tls_min_version: String,
    /// Its `verify_incoming`.
    #[field(api = "VerifyIncoming")]
    tls_verify_incoming: bool,
    /// Its `verify_outgoing`.
    #[field(api = "VerifyOutgoing")]
    tls_verify_outgoing: bool,
    /// Its `verify_server_hostname`.
    #[field(api = "VerifyServerHostname")]
    tls_verify_server_hostname: bool,
    /// Its `ui_dir`.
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
    /// Always empty.
    addresses: BTreeMap<String, String>,
    /// Always empty.
    advertise_addrs: BTreeMap<String, String>,
    /// Always empty.
    dns: BTreeMap<String, String>,
    /// Always empty.
    performance: BTreeMap<String, String>,
    /// Always empty.
    retry_join_ec2: BTreeMap<String, String>,
    /// Always empty.
    retry_join_gce: BTreeMap<String, String>,
    /// Always empty.
    telemetry: BTreeMap<String, String>,
    /// Always empty.
    unix_sockets: BTreeMap<String, String>,
    /// Always empty.
    atlas_join: bool,
    /// Always empty.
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
