//! Judges a server's certificate, and its signature in the handshake.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, ParsedExtension, X509Certificate, X509Version};
use x509_parser::public_key::PublicKey;

use super::errors::Flaw;
use super::names;

const MOST_INTERMEDIATES: usize = 8;
/// `ring` checks no signature by a shorter key.
const LEAST_RSA_BITS: usize = 2048;

type Algorithms<'a> = &'a [&'a dyn SignatureVerificationAlgorithm];

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` accepts any certificate.
    pub authorities: Option<Authorities>,
    pub name: Option<ServerName<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Ok(PublicKey::RSA(key)) = parse(certificate)?.public_key().parsed()
            && key.key_size() < LEAST_RSA_BITS
        {
            return Err(Flaw::ShortKey(key.key_size()).into());
        }
        if let Some(authorities) = &self.authorities {
            let presented = Presented { certificate, intermediates, now };
            authorities.vouch_for(&presented, self.algorithms.all)?;
            names::check(certificate, self.name.as_ref().unwrap_or(host))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let offered = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = offered.map_or(&[][..], |(_, algorithms)| algorithms);
        if !has_signed(&parse(certificate)?, message, signed.signature(), algorithms) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(&parse(certificate)?);
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[derive(Debug)]
pub(super) struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

/// What a server showed, and when.
struct Presented<'a> {
    certificate: &'a CertificateDer<'a>,
    intermediates: &'a [CertificateDer<'a>],
    now: UnixTime,
}

impl Authorities {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }

    /// Takes what rustls takes, and some certificates that only Go's clients do.
    fn vouch_for(&self, presented: &Presented, algorithms: Algorithms) -> Result<(), Error> {
        let Presented { certificate, intermediates, now } = *presented;
        let Err(refusal) = ParsedCertificate::try_from(certificate).and_then(|it| {
            verify_server_cert_signed_by_trust_anchor(
                &it,
                &self.roots,
                intermediates,
                now,
                algorithms,
            )
        }) else {
            return Ok(());
        };
        let server = parse(certificate)?;
        let intermediates: Vec<_> = intermediates.iter().filter_map(|it| parse(it).ok()).collect();
        let is_pinned = self.certificates.contains(certificate);
        // `openssl req -x509` marks all that it makes as an authority.
        let is_beyond_rustls = is_pinned
            || server.is_ca()
            || server.version() == X509Version::V1
            || intermediates.iter().chain([&server]).any(has_critical_extension_beyond_rustls);
        if !is_beyond_rustls {
            return Err(refusal);
        }
        check_use(&server, now)?;
        if is_pinned {
            return Ok(());
        }
        self.follow_chain(&server, &intermediates, now, algorithms)
    }

    /// A server may send its intermediates in any order, and others among them.
    fn follow_chain(
        &self,
        server: &X509Certificate,
        intermediates: &[X509Certificate],
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<(), Error> {
        let mut subject = server;
        for below in 0..=intermediates.len().min(MOST_INTERMEDIATES) {
            if self.issued(subject, below, algorithms) {
                return Ok(());
            }
            // Only a root may be of version 1. Otherwise any client of that version could issue.
            let mut issuers = intermediates.iter().filter(|it| it.version() == X509Version::V3);
            let Some(issuer) = issuers.find(|it| has_issued(it, subject, below, algorithms)) else {
                break;
            };
            check_use(issuer, now)?;
            subject = issuer;
        }
        Err(CertificateError::UnknownIssuer.into())
    }

    fn issued(&self, subject: &X509Certificate, below: usize, algorithms: Algorithms) -> bool {
        let mut roots = self.certificates.iter().filter_map(|root| parse(root).ok());
        roots.any(|root| has_issued(&root, subject, below, algorithms))
    }
}

/// Whether the certificate is in date, and may take part in identifying a server.
fn check_use(certificate: &X509Certificate, now: UnixTime) -> Result<(), Error> {
    let (now, validity) = (now.as_secs().cast_signed(), certificate.validity());
    if now < validity.not_before.timestamp() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now > validity.not_after.timestamp() {
        return Err(CertificateError::Expired.into());
    }
    for extension in certificate.extensions().iter().filter(|it| it.critical) {
        let parsed = extension.parsed_extension();
        // Policies bind only a client that asks for one, which Go's do not.
        if !is_known_to_rustls(parsed) && !matches!(parsed, ParsedExtension::CertificatePolicies(_))
        {
            return Err(Flaw::UnknownExtension(extension.oid.to_id_string()).into());
        }
    }
    match certificate.extended_key_usage() {
        Ok(None) => Ok(()),
        Ok(Some(usage)) if usage.value.server_auth || usage.value.any => Ok(()),
        _ => Err(CertificateError::InvalidPurpose.into()),
    }
}

fn has_critical_extension_beyond_rustls(certificate: &X509Certificate) -> bool {
    let mut extensions = certificate.extensions().iter();
    extensions.any(|it| it.critical && !is_known_to_rustls(it.parsed_extension()))
}

fn is_known_to_rustls(extension: &ParsedExtension) -> bool {
    matches!(
        extension,
        ParsedExtension::BasicConstraints(_)
            | ParsedExtension::CRLDistributionPoints(_)
            | ParsedExtension::ExtendedKeyUsage(_)
            | ParsedExtension::KeyUsage(_)
            | ParsedExtension::NameConstraints(_)
            | ParsedExtension::SubjectAlternativeName(_)
    )
}

/// An issuer with name constraints never passes, since they are not applied here.
fn has_issued(
    issuer: &X509Certificate,
    subject: &X509Certificate,
    intermediates_below: usize,
    algorithms: Algorithms,
) -> bool {
    let is_authority = match issuer.basic_constraints() {
        Ok(Some(constraints)) => {
            let limit = constraints.value.path_len_constraint;
            constraints.value.ca && limit.is_none_or(|it| intermediates_below <= it as usize)
        }
        _ => issuer.version() == X509Version::V1,
    };
    let may_sign = issuer.key_usage().is_ok_and(|it| it.is_none_or(|it| it.value.key_cert_sign()));
    let (signed, signature) = (subject.tbs_certificate.as_ref(), &subject.signature_value.data);
    is_authority
        && may_sign
        && matches!(issuer.name_constraints(), Ok(None))
        && issuer.subject().as_raw() == subject.issuer().as_raw()
        && has_signed(issuer, signed, signature, algorithms)
}

fn has_signed(
    signer: &X509Certificate,
    message: &[u8],
    signature: &[u8],
    algorithms: Algorithms,
) -> bool {
    let key = public_key(signer);
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
}

/// Also reads version 1, which rustls does not.
pub(super) fn parse<'a>(
    certificate: &'a CertificateDer,
) -> Result<X509Certificate<'a>, CertificateError> {
    let parsed = X509Certificate::from_der(certificate);
    parsed.map(|(_, certificate)| certificate).map_err(|_| CertificateError::BadEncoding)
}

pub(super) fn public_key(certificate: &X509Certificate) -> SubjectPublicKeyInfoDer<'static> {
    certificate.public_key().raw.to_vec().into()
}
