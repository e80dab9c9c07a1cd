use palisade_model::Model;

use crate::Object;
use crate::fields::{EnforcementMode, External, FieldOptions, History, Identity};
use crate::kind::{self, Kind};
use crate::references::LabelRef;

#[derive(Clone, Debug, Model)]
pub enum VisibilityLevel {
    FlowFullDetail,
    FlowSummary,
    FlowDrops,
    FlowOff,
    EnhancedDataCollection,
    Other(String),
}

/// What a host gets when it pairs with one of this profile's keys. A lock keeps the pairing
/// command from overriding a setting.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description, external))]
pub struct PairingProfile {
    /// The profile's name in the web console.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// When it is false, no host can pair with the profile's keys.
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
    /// What newly paired hosts block: nothing (`idle`, `visibility_only`), what boundaries and deny
    /// rules name (`selective`), or also all that no rule allows (`full`).
    #[field(default = "visibility_only")]
    pub enforcement_mode: EnforcementMode,
    /// How much of their traffic newly paired hosts report to the PCE.
    #[field(default = "flow_summary")]
    pub visibility_level: VisibilityLevel,
    /// Whether newly paired hosts log their traffic.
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
    /// Whether the pairing command is kept from overriding `status`.
    #[field(volatile)]
    pub status_lock: bool,
    /// How many hosts it has paired.
    #[field(volatile)]
    pub total_use_count: i64,
    /// When a host last paired with it, as an RFC 3339 time; empty if none has.
    #[field(volatile)]
    pub last_pairing_at: String,
    /// What the API key may do to it, such as `write` or `provision`.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Locks {
    /// Keeps the pairing command from choosing the `role` label.
    pub role_label_lock: bool,
    /// Keeps the pairing command from choosing the `app` label.
    pub app_label_lock: bool,
    /// Keeps the pairing command from choosing the `env` label.
    pub env_label_lock: bool,
    /// Keeps the pairing command from choosing the `loc` label.
    pub loc_label_lock: bool,
    /// Keeps the pairing command from overriding `enforcement_mode`.
    pub enforcement_mode_lock: bool,
    /// Keeps the pairing command from overriding `visibility_level`.
    pub visibility_level_lock: bool,
    /// Keeps the pairing command from overriding `log_traffic`.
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
