use palisade_model::Model;

use crate::Object;
use crate::fields::{ENFORCEMENT_MODES, External, History, Identity, Options};
use crate::kind::{self, Kind};
use crate::references::LabelRef;

const VISIBILITY_LEVELS: &[&str] =
    &["flow_full_detail", "flow_summary", "flow_drops", "flow_off", "enhanced_data_collection"];

/// What a host gets when it pairs with one of this profile's keys. A lock keeps the pairing
/// command from overriding a setting.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description, external))]
pub struct PairingProfile {
    /// Its name.
    #[field(required, short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whether its keys work.
    #[field(required, always)]
    pub enabled: bool,
    /// A label that paired hosts get.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// How many hosts one key pairs: a number, or `unlimited`.
    #[field(default = "unlimited", numeral, format = limit)]
    pub allowed_uses_per_key: String,
    /// For how many seconds a key works: a number, or `unlimited`.
    #[field(default = "unlimited", numeral, format = limit)]
    pub key_lifespan: String,
    /// The VEN release to install. Left out, it is the PCE's default.
    #[field(optional, computed, format = release)]
    pub agent_software_release: String,
    /// How much of the policy paired hosts enforce.
    #[field(default = "visibility_only", one_of = ENFORCEMENT_MODES)]
    pub enforcement_mode: String,
    /// How much of their traffic is reported.
    #[field(default = "flow_summary", one_of = VISIBILITY_LEVELS)]
    pub visibility_level: String,
    /// Whether their traffic is logged.
    #[field(default = false, always)]
    pub log_traffic: bool,
    #[field(flatten, default = true)]
    pub locks: Locks,
    #[field(flatten)]
    pub external: External,
    /// Whether it is the organization's default profile.
    #[field(computed)]
    pub is_default: bool,
    /// The state that paired VENs start in.
    #[field(volatile)]
    pub status: String,
    /// Locks `status`.
    #[field(volatile)]
    pub status_lock: bool,
    /// How many hosts it has paired.
    #[field(volatile)]
    pub total_use_count: i64,
    /// When it last paired one.
    #[field(volatile)]
    pub last_pairing_at: String,
    /// What the API key may do to it.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Locks {
    /// Locks the role label.
    pub role_label_lock: bool,
    /// Locks the application label.
    pub app_label_lock: bool,
    /// Locks the environment label.
    pub env_label_lock: bool,
    /// Locks the location label.
    pub loc_label_lock: bool,
    /// Locks `enforcement_mode`.
    pub enforcement_mode_lock: bool,
    /// Locks `visibility_level`.
    pub visibility_level_lock: bool,
    /// Locks `log_traffic`.
    pub log_traffic_lock: bool,
}

fn limit(text: &str) -> Result<String, String> {
    match text.parse::<i32>() {
        Ok(number @ 1..) => Ok(number.to_string()),
        _ if text == "unlimited" => Ok(text.to_owned()),
        _ => Err(format!("must be \"unlimited\" or a whole number from 1 to {}", i32::MAX)),
    }
}

/// The PCE shows an unset release as `Default (22.5.2)`, and does not take that back.
fn release(text: &str) -> Result<String, String> {
    Ok(if text.contains("Default") { String::new() } else { text.to_owned() })
}

impl Object for PairingProfile {
    const TYPE: &str = "illumio-core_pairing_profile";
    const KIND: &Kind = &kind::PAIRING_PROFILE;

    fn is_built_in(&self) -> bool {
        self.is_default
    }
}
