//! The ECDSA signatures that `ring` cannot check: any by a P-521 key, and any over SHA-512.

use std::sync::OnceLock;

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest;
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

const P521_FIELD_BYTES: usize = 66;

/// TLS 1.3 uses only a scheme's first algorithm, so P-521 leads those with SHA-512.
static ADDED: [Ecdsa; 5] = [
    Ecdsa(Curve::P521, Hash::Sha512),
    Ecdsa(Curve::P384, Hash::Sha512),
    Ecdsa(Curve::P256, Hash::Sha512),
    Ecdsa(Curve::P521, Hash::Sha384),
    Ecdsa(Curve::P521, Hash::Sha256),
];

/// `ring`'s algorithms, and ours after them.
pub(super) fn extended(ring: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    static EXTENDED: OnceLock<WebPkiSupportedAlgorithms> = OnceLock::new();
    *EXTENDED.get_or_init(|| {
        let mut all = ring.all.to_vec();
        all.extend(ADDED.iter().map(|added| added as Algorithm));
        let sha512: (_, &[Algorithm]) = (SignatureScheme::ECDSA_NISTP521_SHA512, &[]);
        let mut mapping = Vec::new();
        for &(scheme, algorithms) in ring.mapping.iter().chain([&sha512]) {
            let mut algorithms = algorithms.to_vec();
            let added = ADDED.iter().filter(|Ecdsa(_, hash)| hash.scheme() == scheme);
            algorithms.extend(added.map(|added| added as Algorithm));
            mapping.push((scheme, &*algorithms.leak()));
        }
        WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() }
    })
}

#[derive(Debug)]
struct Ecdsa(Curve, Hash);

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Debug)]
enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let Self(curve, hash) = self;
        curve.verify(key, hash.of(message).as_ref(), signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.0 {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self.1 {
            Hash::Sha256 => alg_id::ECDSA_SHA256,
            Hash::Sha384 => alg_id::ECDSA_SHA384,
            Hash::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

impl Curve {
    fn verify(&self, key: &[u8], hash: &[u8], der: &[u8]) -> Result<(), p521::ecdsa::Error> {
        match self {
            Self::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(hash, &p256::ecdsa::Signature::from_der(der)?),
            Self::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(hash, &p384::ecdsa::Signature::from_der(der)?),
            Self::P521 => {
                // The library refuses a hash as short as SHA-256. Leading zeros keep its value.
                let mut padded = vec![0; P521_FIELD_BYTES.saturating_sub(hash.len())];
                padded.extend(hash);
                p521::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                    .verify_prehash(&padded, &p521::ecdsa::Signature::from_der(der)?)
            }
        }
    }
}

impl Hash {
    fn of(&self, message: &[u8]) -> digest::Digest {
        let algorithm = match self {
            Self::Sha256 => &digest::SHA256,
            Self::Sha384 => &digest::SHA384,
            Self::Sha512 => &digest::SHA512,
        };
        digest::digest(algorithm, message)
    }

    /// Under TLS 1.2 a scheme fixes the hash, and not the curve that its name gives.
    fn scheme(&self) -> SignatureScheme {
        match self {
            Self::Sha256 => SignatureScheme::ECDSA_NISTP256_SHA256,
            Self::Sha384 => SignatureScheme::ECDSA_NISTP384_SHA384,
            Self::Sha512 => SignatureScheme::ECDSA_NISTP521_SHA512,
        }
    }
}
