//! The process of a real Consul server or client agent.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;

use super::{MANAGEMENT_TOKEN, Options};
use crate::json::merge;
use crate::server::{Request, send};
use crate::tools::{Tool, version};
use crate::wait_until;

const LOOPBACK: &str = "127.0.0.1";

static VERSION: LazyLock<(u32, u32)> =
    LazyLock::new(|| version(&Tool::Consul.path()).expect("`consul version` prints a version"));

/// The major and minor version of the real Consul program.
pub fn real_version() -> (u32, u32) {
    *VERSION
}

pub(super) struct Agent {
    pub(super) options: Options,
    pub(super) url: String,
    pub(super) node: String,
    pub(super) wan_address: String,
    lan_address: String,
    is_in_memory: bool,
    dir: TempDir,
    process: Option<Child>,
}

impl Agent {
    /// With a `server` to join, it is a client agent.
    pub(super) fn start(options: &Options, server: Option<&Self>) -> Self {
        // Another process can take a port between our choosing it and Consul binding it.
        let mut log = String::new();
        for _ in 0..5 {
            let mut agent = Self::configure(options, server);
            match agent.launch() {
                Ok(()) => return agent,
                Err(output) => log = output,
            }
        }
        panic!("Consul did not start:\n{log}");
    }

    /// Starts the process and waits until it serves. The error is the log of one that exited.
    pub(super) fn launch(&mut self) -> Result<(), String> {
        let log_path = self.dir.path().join("log");
        let log = File::create(&log_path).unwrap();
        let mut command = Command::new(Tool::Consul.path());
        command.arg("agent").arg("-config-file").arg(self.dir.path().join("config.json"));
        command.args(self.is_in_memory.then_some("-dev"));
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(command.spawn().expect("Consul can be run"));

        let mut exited = false;
        wait_until("Consul has a leader", || {
            exited = self.process.as_mut().is_some_and(|child| child.try_wait().unwrap().is_some());
            exited || self.is_ready()
        });
        if exited { Err(fs::read_to_string(log_path).unwrap_or_default()) } else { Ok(()) }
    }

    pub(super) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub(super) fn data_dir(&self) -> PathBuf {
        data_dir(self.dir.path())
    }

    fn configure(options: &Options, joined: Option<&Self>) -> Self {
        let listeners = [(); 5].map(|()| TcpListener::bind((LOOPBACK, 0)).unwrap());
        let [http, server, serf_lan, serf_wan, grpc_tls] =
            listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let dir = tempfile::tempdir().unwrap();
        let node = format!("{}-{http}", if joined.is_some() { "client" } else { "server" });
        // Each address is named, since a build may not derive them from `client_addr`.
        let mut config = json!({
            "node_name": node,
            "datacenter": options.datacenter,
            "primary_datacenter": options.datacenter,
            "bind_addr": LOOPBACK, "client_addr": LOOPBACK, "serf_lan": LOOPBACK, "serf_wan": LOOPBACK,
            "addresses": {"http": LOOPBACK, "https": LOOPBACK, "dns": LOOPBACK, "grpc": LOOPBACK},
            "disable_update_check": true,
            "log_level": "warn",
            "connect": {"enabled": true},
            "performance": {"raft_multiplier": 1},
            "ports": {
                "http": http, "server": server, "serf_lan": serf_lan, "serf_wan": serf_wan,
                "dns": -1, "grpc": -1,
            },
        });
        if real_version() >= (1, 14) {
            let can_peer = options.can_peer && joined.is_none();
            config["addresses"]["grpc_tls"] = json!(LOOPBACK);
            config["ports"]["grpc_tls"] = if can_peer { json!(grpc_tls) } else { json!(-1) };
        }
        if options.acls {
            config["acl"] = json!({"enabled": true, "default_policy": "deny"});
        }
        if options.has_token() {
            let management =
                if real_version() >= (1, 11) { "initial_management" } else { "master" };
            config["acl"]["tokens"] =
                json!({management: MANAGEMENT_TOKEN, "agent": MANAGEMENT_TOKEN});
        }
        merge(&mut config, &options.config);
        let data_dir = data_dir(dir.path());
        if let Some(server) = joined {
            let joining = [&server.lan_address];
            merge(
                &mut config,
                &json!({"data_dir": data_dir, "retry_join": joining, "retry_join_wan": []}),
            );
        } else if options.persistent {
            merge(&mut config, &json!({"data_dir": data_dir, "server": true, "bootstrap": true}));
        }
        fs::write(dir.path().join("config.json"), config.to_string()).unwrap();
        Self {
            options: options.clone(),
            url: format!("http://{LOOPBACK}:{http}"),
            node,
            wan_address: format!("{LOOPBACK}:{serf_wan}"),
            lan_address: format!("{LOOPBACK}:{serf_lan}"),
            is_in_memory: joined.is_none() && !options.persistent,
            dir,
            process: None,
        }
    }

    fn is_ready(&self) -> bool {
        let get = |path: &str| {
            let mut request = Request::new("GET", path);
            if self.options.has_token() {
                request = request.with_header("X-Consul-Token", MANAGEMENT_TOKEN);
            }
            send(&self.url, &request).map(|reply| reply.body_text()).unwrap_or_default()
        };
        if !get("/v1/status/leader").contains("127.0.0.1") {
            return false;
        }
        // For a moment after the election, ACLs are in legacy mode and the catalog is empty.
        if self.options.acls && !self.options.has_token() {
            return get("/v1/acl/policies").contains("Permission denied");
        }
        (!self.options.acls || get("/v1/acl/policies").contains("global-management"))
            && get("/v1/catalog/nodes").contains(&self.node)
            && (!self.options.can_peer || get("/v1/connect/ca/roots").contains("RootCert"))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.stop();
    }
}

fn data_dir(dir: &Path) -> PathBuf {
    dir.join("data")
}
