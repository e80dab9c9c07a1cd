//! Which servers to trust, and which certificate to show them.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::{Error, Result};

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
    /// Loading the system's roots takes longer than a small plan, so plain HTTP skips it.
    pub(crate) fn config(&self, is_used: bool) -> Result<ClientConfig> {
        #[expect(deprecated, reason = "aws-lc-rs doubles the time of a small plan by its start-up")]
        let provider = Arc::new(crypto::ring::default_provider());
        let fault = |cause: &dyn std::fmt::Display| Error::invalid("cannot set up TLS", cause);
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| fault(&error))?;
        if !is_used {
            return Ok(builder
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth());
        }
        let chain = (!self.insecure).then(|| {
            WebPkiServerVerifier::builder_with_provider(self.roots()?.into(), provider.clone())
                .build()
                .map_err(|_| fault(&"no CA certificate was found; name the server's CA"))
        });
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let verifier = Verifier {
            chain: chain.transpose()?,
            name: name.map_err(|_| fault(&"the TLS server name is not a host name"))?,
            provider,
        };
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| fault(&"the client key is not an unencrypted PEM private key"))?;
        builder
            .with_client_auth_cert(certificates(certificate, "the client certificate")?, key)
            .map_err(|error| {
                fault(&format!("the client certificate and key are unusable: {error}"))
            })
    }

    fn roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        if let Some(pem) = &self.ca {
            roots.add_parsable_certificates(certificates(pem, "the CA certificate")?);
        }
        if let Some(directory) = &self.ca_directory {
            let found = rustls_native_certs::load_certs_from_paths(None, Some(directory));
            roots.add_parsable_certificates(found.certs);
        }
        if self.keep_system_roots || (self.ca.is_none() && self.ca_directory.is_none()) {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Ok(roots)
    }
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let fault = || Error::invalid("cannot set up TLS", format!("{what} is not PEM text"));
    found.ok().filter(|found| !found.is_empty()).ok_or_else(fault)
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    chain: Option<Arc<WebPkiServerVerifier>>,
    name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        chain.verify_server_cert(
            certificate,
            intermediates,
            self.name.as_ref().unwrap_or(host),
            ocsp,
            now,
        )
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
