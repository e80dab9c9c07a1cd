use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, AeadCore, KeyInit, OsRng};
use aes_gcm::aes::{Aes128, Aes192, Aes256};
use anyhow::{Context, Result, anyhow};
use palisade_model::{Json, Model, Problem};
use palisade_plugin::Ephemeral;
use serde_json::json;

use crate::kind::{self, Kind};
use crate::{Client, Href, Object, Operation, Saved, Session};

const KEY_VARIABLE: &str = "ILLUMIO_AES_GCM_KEY";

/// Keys with which hosts pair, kept in the state encrypted with `ILLUMIO_AES_GCM_KEY` (128, 192 or
/// 256 bits in hex). The ephemeral `illumio-core_pairing_key` keeps a key out of the state instead.
///
/// The PCE cannot revoke a single key. Destroying this resource revokes **all** keys of the profile,
/// so a plan that destroys it fails while another resource has keys of that profile. Replacing it
/// rotates the keys; with `create_before_destroy`, the old ones stay valid.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown)]
pub struct PairingKeys {
    /// The `href` of the pairing profile whose settings hosts get with these keys.
    #[field(required, replace, local, format = |text| kind::PAIRING_PROFILE.format(text), refers_to = "illumio-core_pairing_profile.href")]
    pub pairing_profile_href: Href,
    /// How many keys to make. Lowering it forgets keys, which stay valid.
    #[field(required, local, range = 1..=5)]
    pub token_count: i64,
    /// The keys, each encrypted with `ILLUMIO_AES_GCM_KEY`.
    #[field(volatile)]
    pub activation_tokens: Vec<SealedKey>,
    /// The path of the profile's keys.
    #[field(computed, api = "href")]
    pub id: Href,
}

#[derive(Clone, Debug, Default, Model)]
pub struct SealedKey {
    /// The AES-GCM ciphertext of the key followed by its tag, in hex.
    pub activation_token: String,
    /// The 12-byte nonce, in hex.
    pub nonce: String,
}

/// A key with which hosts pair, which never enters a plan or the state.
///
/// Every plan and apply that opens it makes a new key, and the PCE cannot revoke a single one, so
/// give the profile a short `key_lifespan`.
#[derive(Clone, Debug, Default, Model)]
pub struct PairingKey {
    /// The `href` of the pairing profile whose settings hosts get with this key.
    #[field(required, format = |text| kind::PAIRING_PROFILE.format(text))]
    pub pairing_profile_href: Href,
    /// The key in the clear, as the VEN's pairing command takes it.
    #[field(computed, sensitive)]
    pub activation_code: String,
}

impl Ephemeral for PairingKey {
    type Client = Session;

    const NAME: &str = "illumio-core_pairing_key";

    fn open(self, cx: &mut palisade_plugin::Context<Session>) -> Result<Self> {
        Ok(Self { activation_code: generate(&cx.client.pce, &self.pairing_profile_href)?, ..self })
    }
}

fn generate(pce: &Client, profile: &str) -> Result<String> {
    let answer = pce.ask(&format!("{profile}/pairing_key"), &json!({}))?;
    Ok(answer["activation_code"]
        .as_str()
        .context("the PCE's answer holds no pairing key")?
        .to_owned())
}

fn seal(code: &str) -> Result<SealedKey> {
    fn with<Cipher: KeyInit + Aead + AeadCore>(key: &[u8], code: &str) -> Option<SealedKey> {
        let nonce = Cipher::generate_nonce(OsRng);
        let sealed = Cipher::new_from_slice(key).ok()?.encrypt(&nonce, code.as_bytes()).ok()?;
        Some(SealedKey { activation_token: hex::encode(sealed), nonce: hex::encode(nonce) })
    }
    let key =
        hex::decode(std::env::var(KEY_VARIABLE).unwrap_or_default().trim()).unwrap_or_default();
    let sealed = match key.len() {
        16 => with::<AesGcm<Aes128, U12>>(&key, code),
        24 => with::<AesGcm<Aes192, U12>>(&key, code),
        _ => with::<AesGcm<Aes256, U12>>(&key, code),
    };
    sealed.ok_or_else(|| {
        anyhow!("Set {KEY_VARIABLE} to 32, 48 or 64 hex digits, for example from `openssl rand -hex 32`. It encrypts the keys in the state.")
    })
}

impl PairingKeys {
    /// Keeps `existing`, and adds keys until there are enough.
    fn fill(&self, pce: &Client, existing: &[SealedKey]) -> Result<Saved> {
        let mut existing = existing.iter().cloned().map(Ok);
        let next = |_| {
            existing.next().unwrap_or_else(|| seal(&generate(pce, &self.pairing_profile_href)?))
        };
        let keys: Vec<_> = (0..self.token_count).map(next).collect::<Result<_>>()?;
        let keys: Json = keys.iter().map(Model::to_api).collect();
        Ok(Saved::Whole(
            json!({"href": format!("{}/pairing_keys", self.pairing_profile_href), "activation_tokens": keys}),
        ))
    }
}

impl Object for PairingKeys {
    const TYPE: &str = "illumio-core_pairing_keys";
    const KIND: &Kind = &kind::PAIRING_KEYS;
    const IMPORTABLE: bool = false;

    fn preflight(&self, _: &Session, operation: Operation) -> Result<Vec<Problem>> {
        match seal("") {
            Err(error) if operation != Operation::Keep => {
                Ok(vec![Problem::error("", error.to_string())])
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The PCE cannot list keys, so they are taken to exist for as long as their profile does.
    fn fetch(&self, pce: &Client, keys: &Href) -> Result<Option<Json>> {
        let known: Json = self.activation_tokens.iter().map(Model::to_api).collect();
        Ok(pce.read(&keys.collection())?.map(|_| json!({"href": keys, "activation_tokens": known})))
    }

    fn create(&self, pce: &Client) -> Result<Saved> {
        self.fill(pce, &[])
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Saved> {
        self.fill(pce, &prior.activation_tokens)
    }

    /// All keys of a profile are revoked together, so its resources share one name.
    fn unique_name(&self) -> Option<String> {
        if self.pairing_profile_href.is_empty() {
            return None;
        }
        Some(format!("the pairing keys of {}", self.pairing_profile_href))
    }

    fn destroy_warning(&self) -> Option<String> {
        Some(format!(
            "This revokes every pairing key of {}, also those made elsewhere.",
            self.pairing_profile_href
        ))
    }

    fn delete(&self, keys: &Href, cx: &mut palisade_plugin::Context<Session>) -> Result<()> {
        cx.client.pce.delete(keys)
    }
}
