//! Connection settings in the forms that Ansible's Consul modules take.

use palisade_consul::Fallback;

use crate::desired::LegacyConnection;

impl LegacyConnection {
    pub fn fallback(&self) -> Fallback {
        Fallback {
            address: address(self.scheme.clone(), self.host.clone(), self.port.clone()),
            token: self.token.as_ref().map(|secret| secret.expose().to_owned()),
            tls_skip_verify: self.validate_certs == Some(false),
        }
    }
}

/// An address from the parts that Ansible's modules take; `None` if none is given.
pub fn address(
    scheme: Option<String>,
    host: Option<String>,
    port: Option<String>,
) -> Option<String> {
    scheme.as_ref().or(host.as_ref()).or(port.as_ref())?;
    let host = host.unwrap_or_else(|| "localhost".into());
    let host = if host.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{host}]") } else { host };
    Some(format!(
        "{}://{host}:{}",
        scheme.as_deref().unwrap_or("http"),
        port.as_deref().unwrap_or("8500")
    ))
}
