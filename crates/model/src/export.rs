//! A field's part in `palisade export`.

use crate::{Field, Value};

/// What an export writes in place of a secret. No plan sends it to a server.
pub const LEFT_OUT: &str = "(secret left out by palisade export)";

/// Puts [`LEFT_OUT`] in place of each secret in a value, and says whether there was one.
pub type HideSecrets = fn(&mut Value) -> bool;

#[derive(Clone, Copy, Debug, Default)]
pub enum InExport {
    #[default]
    Written,
    Observed,
    MayHoldSecret(HideSecrets),
    PreventsExport(&'static str),
}

impl Field {
    /// The value is a status that something else reports, so an export does not write it as a
    /// setting.
    pub fn observed(&mut self) -> &mut Self {
        self.with(|it| it.in_export = InExport::Observed)
    }

    /// Parts of its value can be secret, though upstream does not mark it as `sensitive`.
    pub fn may_hold_secret(&mut self, hide: HideSecrets) -> &mut Self {
        self.with(|it| it.in_export = InExport::MayHoldSecret(hide))
    }

    /// An object in which it is set is left out of an export, for this reason.
    pub fn prevents_export(&mut self, reason: &'static str) -> &mut Self {
        self.with(|it| it.in_export = InExport::PreventsExport(reason))
    }
}

impl Value {
    /// Whether `is_it` holds for any string or key within.
    pub fn has_text(&self, is_it: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::String(text) => is_it(text),
            Self::List(items) => items.iter().any(|item| item.has_text(is_it)),
            Self::Map(members) => {
                members.iter().any(|(key, item)| is_it(key) || item.has_text(is_it))
            }
            _ => false,
        }
    }
}
