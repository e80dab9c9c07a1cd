//! The client's certificate and key.

use std::sync::Arc;

use p521::SecretKey;
use p521::ecdsa::signature::Signer as _;
use p521::elliptic_curve::sec1::ToEncodedPoint;
use p521::pkcs8::DecodePrivateKey;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer, alg_id};
use rustls::sign::{CertifiedKey, Signer, SigningKey, public_key_to_spki};
use rustls::{SignatureAlgorithm, SignatureScheme};

use super::trust::{parse, public_key};

/// Does what rustls does, and also takes a P-521 key or an X.509 version 1 certificate.
pub(super) fn load(
    chain: Vec<CertificateDer<'static>>,
    key: &[u8],
    provider: &CryptoProvider,
) -> Result<CertifiedKey, &'static str> {
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| "the client key is not an unencrypted PEM private key")?;
    let key = match provider.key_provider.load_private_key(key.clone_key()) {
        Ok(key) => key,
        Err(_) => Arc::new(P521Key::read(&key).ok_or(
            "the client key is not RSA of 2048 to 4096 bits, P-256, P-384, P-521 or Ed25519",
        )?),
    };
    let certificate = chain.first().and_then(|first| parse(first).ok());
    let certificate = certificate.ok_or("the client certificate is not an X.509 certificate")?;
    if key.public_key() != Some(public_key(&certificate)) {
        return Err("the client key does not belong to the client certificate");
    }
    Ok(CertifiedKey::new(chain, key))
}

#[derive(Clone, Debug)]
struct P521Key(SecretKey);

impl P521Key {
    const SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;

    fn read(key: &PrivateKeyDer) -> Option<Self> {
        let secret = match key {
            PrivateKeyDer::Sec1(_) => SecretKey::from_sec1_der(key.secret_der()).ok(),
            _ => SecretKey::from_pkcs8_der(key.secret_der()).ok(),
        };
        secret.map(Self)
    }
}

impl SigningKey for P521Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        if offered.contains(&Self::SCHEME) { Some(Box::new(self.clone())) } else { None }
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(public_key_to_spki(&alg_id::ECDSA_P521, self.0.public_key().to_encoded_point(false)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature = p521::ecdsa::SigningKey::from_bytes(&self.0.to_bytes())
            .and_then(|key| key.try_sign(message))
            .map_err(|_| rustls::Error::General("the client key cannot sign".into()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        Self::SCHEME
    }
}
