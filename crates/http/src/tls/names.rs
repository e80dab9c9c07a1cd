//! Whether a server's certificate is for the host that was asked for.

use std::net::IpAddr;

use rustls::Error;
use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use x509_parser::prelude::GeneralName;

use super::errors::Flaw;
use super::trust::parse;

pub(super) fn check(certificate: &CertificateDer, host: &ServerName) -> Result<(), Error> {
    if let Ok(parsed) = ParsedCertificate::try_from(certificate) {
        return verify_server_name(&parsed, host);
    }
    // rustls cannot read version 1, or a certificate whose policies are marked as critical.
    let certificate = parse(certificate)?;
    let names = certificate.subject_alternative_name().ok().flatten();
    if names.is_some_and(|it| it.value.general_names.iter().any(|name| covers(name, host))) {
        return Ok(());
    }
    Err(Flaw::OtherName(host.to_str().into_owned()).into())
}

fn covers(name: &GeneralName, host: &ServerName) -> bool {
    match (name, host) {
        (GeneralName::IPAddress(octets), ServerName::IpAddress(address)) => {
            match IpAddr::from(*address) {
                IpAddr::V4(address) => address.octets() == *octets,
                IpAddr::V6(address) => address.octets() == *octets,
            }
        }
        (GeneralName::DNSName(name), ServerName::DnsName(host)) => {
            let host = host.as_ref().trim_end_matches('.');
            match (name.strip_prefix("*."), host.split_once('.')) {
                (Some(domain), Some((_, parent))) => domain.eq_ignore_ascii_case(parent),
                _ => name.eq_ignore_ascii_case(host),
            }
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_one_label_and_a_name_for_no_address() {
        for (name, host, is_covered) in [
            ("Consul.test", "consul.test.", true),
            ("*.consul.test", "a.consul.test", true),
            ("*.consul.test", "a.b.consul.test", false),
            ("*.consul.test", "consul.test", false),
            ("127.0.0.1", "127.0.0.1", false),
        ] {
            let covered = covers(&GeneralName::DNSName(name), &host.try_into().unwrap());
            assert_eq!(covered, is_covered, "{name} for {host}");
        }
    }
}
