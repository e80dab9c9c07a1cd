//! A throw-away certificate authority.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

/// Which clients a server accepts.
#[derive(PartialEq)]
pub(super) enum Clients {
    Any,
    /// Those with a certificate from the same authority.
    Certified,
}

/// A new authority, with one server certificate and one client certificate, all as PEM.
#[derive(Clone)]
pub struct Certificates {
    pub ca: String,
    pub ca_key: String,
    pub server: String,
    pub server_key: String,
    pub client: String,
    pub client_key: String,
}

impl Certificates {
    /// The server certificate is good for `localhost` and `127.0.0.1`.
    pub fn generate() -> Self {
        Self::for_names(&["localhost", "127.0.0.1"])
    }

    /// The server certificate is good for these names only.
    pub fn for_names(names: &[&str]) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Palisade test authority");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let issue = |names: &[&str]| {
            let key = KeyPair::generate().unwrap();
            let names: Vec<String> = names.iter().map(ToString::to_string).collect();
            let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &issuer);
            (certificate.unwrap().pem(), key.serialize_pem())
        };
        let (server, server_key) = issue(names);
        let (client, client_key) = issue(&["client"]);
        let ca_key = issuer.key().serialize_pem();
        Self { ca: issuer.pem(), ca_key, server, server_key, client, client_key }
    }

    pub(super) fn server_config(&self, clients: Clients) -> ServerConfig {
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let crypto = Arc::new(crypto());
        let clients = if clients == Clients::Certified {
            let mut roots = RootCertStore::empty();
            roots.add(certificate(&self.ca)).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone())
                .build()
                .unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let key = PrivateKeyDer::from_pem_slice(self.server_key.as_bytes()).unwrap();
        ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate(&self.server)], key)
            .unwrap()
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, which tests do not need")]
pub(super) fn crypto() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
