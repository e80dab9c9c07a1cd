//! Why one side refused the other's certificate, in words for the user.

use std::sync::Arc;

use rustls::{AlertDescription as Alert, CertificateError, Error, OtherError};

/// A fault of the server's certificate for which rustls has no name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("its RSA key has {0} bits, and at least 2,048 are needed")]
    ShortKey(usize),
    #[error("its chain has a critical extension that is not known, {0}")]
    UnknownExtension(String),
    #[error("it is not valid for {0}, going by its subject alternative names")]
    OtherName(String),
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        CertificateError::Other(OtherError(Arc::new(flaw))).into()
    }
}

/// `None` for a failure that is not about a certificate, and so may pass on a retry.
pub(crate) fn explain_refusal(error: &Error) -> Option<String> {
    let client_refused =
        |cause: &str| Some(format!("the server refused the client certificate{cause}"));
    match error {
        Error::InvalidCertificate(fault) => {
            Some(format!("the server's certificate is refused: {}", explain_fault(fault)))
        }
        Error::NoCertificatesPresented => Some("the server showed no certificate".into()),
        Error::AlertReceived(Alert::CertificateRequired) => {
            Some("the server requires a client certificate from a CA that it trusts".into())
        }
        Error::AlertReceived(Alert::UnknownCA) => client_refused(", as it does not trust its CA"),
        Error::AlertReceived(Alert::CertificateExpired) => client_refused(", which has expired"),
        Error::AlertReceived(Alert::CertificateRevoked) => client_refused(", which is revoked"),
        Error::AlertReceived(
            Alert::BadCertificate | Alert::CertificateUnknown | Alert::UnsupportedCertificate,
        ) => client_refused(""),
        _ => None,
    }
}

fn explain_fault(fault: &CertificateError) -> String {
    match fault {
        CertificateError::UnknownIssuer => "no trusted CA issued it; name the server's CA".into(),
        CertificateError::Expired => "it has expired".into(),
        CertificateError::NotValidYet => "it is not valid yet".into(),
        CertificateError::InvalidPurpose => "it is not meant for a server".into(),
        CertificateError::BadSignature => "a signature does not match its key".into(),
        CertificateError::Other(cause) => cause.to_string(),
        fault => fault.to_string(),
    }
}
