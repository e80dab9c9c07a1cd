//! Encrypts a secret for the holder of a PGP key.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_http::Interrupt;
use pgp::composed::{Deserializable, MessageBuilder, SignedPublicKey, SignedPublicSubKey};
use pgp::crypto::sym::SymmetricKeyAlgorithm;
use pgp::packet::SignatureType;
use pgp::types::KeyDetails;
use rand::rngs::OsRng;

/// The message, in base64. `key` is a public key in base64 or in armour, or `keybase:USER`.
pub fn encrypt(key: &str, secret: &str, interrupt: &Interrupt) -> Result<String> {
    let key = public_key(key.trim(), interrupt)
        .context("`pgp_key` must be a public key in base64, or `keybase:USER`")?;
    let mut message = MessageBuilder::from_bytes("", secret.to_owned())
        .seipd_v1(OsRng, SymmetricKeyAlgorithm::AES256);
    let subkeys = key.public_subkeys.iter().filter(|subkey| encrypts(subkey, &key));
    match subkeys.max_by_key(|subkey| subkey.created_at()) {
        Some(subkey) => message.encrypt_to_key(OsRng, subkey),
        None => message.encrypt_to_key(OsRng, &key),
    }
    .context("`pgp_key` has no key that can encrypt")?;
    Ok(BASE64_STANDARD.encode(message.to_vec(OsRng)?))
}

fn encrypts(subkey: &SignedPublicSubKey, owner: &SignedPublicKey) -> bool {
    let signatures = || subkey.signatures.iter();
    subkey.verify_bindings(&owner.primary_key).is_ok()
        && signatures().all(|it| it.typ() != Some(SignatureType::SubkeyRevocation))
        && signatures()
            .map(|it| it.key_flags())
            .any(|flags| flags.encrypt_comms() || flags.encrypt_storage())
}

fn public_key(text: &str, interrupt: &Interrupt) -> Result<SignedPublicKey> {
    let bytes = match text.strip_prefix("keybase:") {
        Some(user) => from_keybase(user, interrupt)?,
        None if text.starts_with("-----") => text.into(),
        None => BASE64_STANDARD.decode(text.split_whitespace().collect::<String>())?,
    };
    Ok(SignedPublicKey::from_reader_single(bytes.as_slice())?.0)
}

fn from_keybase(user: &str, interrupt: &Interrupt) -> Result<Vec<u8>> {
    ensure!(
        user.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "{user:?} is not a Keybase user name"
    );
    let request = http::Request::get(format!("https://keybase.io/{user}/pgp_keys.asc"))
        .body(Default::default())?;
    let answer = crate::third_party::send(request, interrupt)?;
    ensure!(answer.status().is_success(), "Keybase has no key for {user}: {}", answer.status());
    Ok(answer.into_body().into())
}
