//! Which servers to trust, and which certificate to show them.
//!
//! Users come with certificates that Go's clients accept, which is more than rustls does by itself.

mod curves;
mod errors;
mod identity;
mod names;
mod signatures;
#[cfg(test)]
mod tests;
mod trust;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

use crate::{Error, Result};
pub(crate) use errors::explain_refusal;
use trust::{Authorities, Verifier};

/// Certificates and keys are PEM.
#[derive(Clone, Default)]
pub struct Tls {
    pub ca: Option<Vec<u8>>,
    pub ca_directory: Option<PathBuf>,
    /// Trust the system's roots also when a CA is given.
    pub keep_system_roots: bool,
    /// A certificate chain and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// The name to expect in the server's certificate, if not the host's.
    pub server_name: Option<String>,
    pub insecure: bool,
}

impl Tls {
    /// For a client that speaks plain HTTP. It trusts nobody, as loading the system's roots takes
    /// longer than a small plan.
    pub(crate) fn unused_config() -> Result<ClientConfig> {
        let builder = builder(provider())?.with_root_certificates(RootCertStore::empty());
        Ok(builder.with_no_client_auth())
    }

    pub(crate) fn config(&self) -> Result<ClientConfig> {
        let provider = provider();
        let builder = builder(provider.clone())?;
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let verifier = Verifier {
            authorities: if self.insecure { None } else { Some(self.authorities()?) },
            name: name.map_err(|_| fault("the TLS server name is not a host name"))?,
            algorithms: signatures::extended(provider.signature_verification_algorithms),
        };
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((chain, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates(chain, "the client certificate")?;
        let identity = identity::load(chain, key, &provider).map_err(fault)?;
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
    }

    fn authorities(&self) -> Result<Authorities> {
        let mut trusted = Vec::new();
        if let Some(pem) = &self.ca {
            trusted.extend(certificates(pem, "the CA certificate")?);
        }
        if let Some(directory) = &self.ca_directory {
            trusted.extend(rustls_native_certs::load_certs_from_paths(None, Some(directory)).certs);
        }
        if self.keep_system_roots || (self.ca.is_none() && self.ca_directory.is_none()) {
            trusted.extend(rustls_native_certs::load_native_certs().certs);
        }
        if trusted.is_empty() {
            return Err(fault("no CA certificate was found; name the server's CA"));
        }
        Ok(Authorities::new(trusted))
    }
}

fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "aws-lc-rs doubles the time of a small plan by its start-up")]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.push(&curves::P521Exchange);
    Arc::new(provider)
}

fn builder(provider: Arc<CryptoProvider>) -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(fault)
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(fault(format!("{what} is not PEM text"))),
    }
}

fn fault(cause: impl Display) -> Error {
    Error::invalid("cannot set up TLS", cause)
}
