//! Consul's usual connection flags, which every command that talks to Consul takes.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use palisade_http::signals;
use palisade_output::read_text;

use crate::connection::Scheme;
use crate::{Connection, Consul, Scope};

#[derive(Args, Default)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// The agent's address [default: CONSUL_HTTP_ADDR, then localhost:8500]
    #[arg(long, value_name = "ADDRESS")]
    pub http_addr: Option<String>,
    /// The ACL token [default: CONSUL_HTTP_TOKEN]
    #[arg(long)]
    pub token: Option<String>,
    /// A file that holds the ACL token [default: CONSUL_HTTP_TOKEN_FILE]
    #[arg(long, value_name = "FILE", conflicts_with = "token")]
    pub token_file: Option<PathBuf>,
    /// The CA to trust [default: CONSUL_CACERT]
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<String>,
    /// A folder of CAs to trust [default: CONSUL_CAPATH]
    #[arg(long, value_name = "FOLDER")]
    pub ca_path: Option<String>,
    /// The client certificate [default: CONSUL_CLIENT_CERT]
    #[arg(long, value_name = "FILE")]
    pub client_cert: Option<String>,
    /// The client key [default: CONSUL_CLIENT_KEY]
    #[arg(long, value_name = "FILE")]
    pub client_key: Option<String>,
    /// The name to expect in the server's certificate [default: CONSUL_TLS_SERVER_NAME]
    #[arg(long, value_name = "NAME")]
    pub tls_server_name: Option<String>,
    #[arg(skip)]
    pub tls_skip_verify: bool,
    /// The datacenter to ask [default: the agent's]
    #[arg(long, value_name = "NAME")]
    pub datacenter: Option<String>,
    /// The namespace (Enterprise) [default: CONSUL_NAMESPACE]
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The admin partition (Enterprise) [default: CONSUL_PARTITION]
    #[arg(long, value_name = "NAME")]
    pub partition: Option<String>,
}

/// Settings that apply only where neither a flag nor an environment variable gives one.
#[derive(Default)]
pub struct Fallback {
    pub address: Option<String>,
    pub token: Option<String>,
    pub tls_skip_verify: bool,
}

impl ConnectionFlags {
    /// A client for the datacenter, namespace and partition that the flags name. It sends no request.
    pub fn connect(&self) -> Result<Consul> {
        Ok(Consul::connect(&self.provider_settings()?, signals::interrupt())?.within(self.scope()))
    }

    /// The flags, as the arguments of a provider block.
    pub fn provider_settings(&self) -> Result<Connection> {
        let datacenter = self.datacenter.clone().unwrap_or_default();
        Ok(Connection { datacenter, ..self.settings(Fallback::default())? })
    }

    pub fn scope(&self) -> Scope {
        Scope {
            namespace: self.namespace.clone().unwrap_or_default(),
            partition: self.partition.clone().unwrap_or_default(),
        }
    }

    /// The provider's settings for these flags. A flag wins over a variable, and that over `fallback`.
    pub fn settings(&self, fallback: Fallback) -> Result<Connection> {
        let unset = |variables: &[&str]| {
            variables.iter().all(|name| env::var_os(name).is_none_or(|value| value.is_empty()))
        };
        let read = |path: &PathBuf| {
            read_text(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let fallback_token =
            if unset(&["CONSUL_TOKEN", "CONSUL_HTTP_TOKEN", "CONSUL_HTTP_TOKEN_FILE"]) {
                fallback.token
            } else {
                None
            };
        let fallback_address =
            if unset(&["CONSUL_ADDRESS", "CONSUL_HTTP_ADDR"]) { fallback.address } else { None };
        let address = self.http_addr.clone().or(fallback_address).unwrap_or_default();
        let is_https = |address: &str| address.starts_with("https://");
        let uses_tls = is_https(&address)
            || (address.is_empty() && env::var("CONSUL_HTTP_ADDR").is_ok_and(|it| is_https(&it)));
        let text = |value: &Option<String>| value.clone().unwrap_or_default();
        Ok(Connection {
            token: self
                .token_file
                .as_ref()
                .map(read)
                .transpose()?
                .or(self.token.clone())
                .or(fallback_token)
                .unwrap_or_default(),
            ca_file: text(&self.ca_file),
            ca_path: text(&self.ca_path),
            cert_file: text(&self.client_cert),
            key_file: text(&self.client_key),
            tls_server_name: text(&self.tls_server_name),
            insecure_https: uses_tls && (self.tls_skip_verify || fallback.tls_skip_verify),
            // So that an address under `datacenters` without a scheme does not send the token in clear.
            scheme: if uses_tls { Scheme::Https } else { Scheme::default() },
            address,
            ..Default::default()
        })
    }
}
