//! What the files let `--prune` touch.

use palisade_access::glob_matches;
use palisade_consul::acl::{Collection, TOKENS};

/// Every `prune_scope` of the files. Without any, everything may be pruned.
#[derive(Default)]
pub struct PruneScope(pub Vec<PruneLimit>);

/// One `prune_scope`. Its globs are in lower case.
#[derive(Default)]
pub struct PruneLimit {
    /// `None` for all.
    pub kinds: Option<Vec<&'static Collection>>,
    /// `None` for all.
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
    pub except_made_by: Vec<Maker>,
}

/// A program that makes tokens of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Vault,
    Nomad,
}

impl Maker {
    pub const ALL: [Self; 2] = [Self::Vault, Self::Nomad];

    pub fn name(self) -> &'static str {
        match self {
            Self::Vault => "vault",
            Self::Nomad => "nomad",
        }
    }

    /// Vault writes `Vault ROLE USER NANOSECONDS`, and Nomad `_nomad_si [CLUSTER] [ALLOCATION] [TASK]`.
    pub fn of(description: &str) -> Option<Self> {
        let ends_in_time =
            description.rsplit(' ').next().is_some_and(|it| it.parse::<u64>().is_ok());
        if description.starts_with("Vault ") && ends_in_time {
            Some(Self::Vault)
        } else if description.starts_with("_nomad_si ") {
            Some(Self::Nomad)
        } else {
            None
        }
    }
}

impl PruneScope {
    /// Whether an object may be pruned. `name` is the one that a plan shows. An exception in any
    /// one `prune_scope` spares it.
    pub fn admits(&self, kind: &Collection, name: &str) -> bool {
        let maker = if *kind == TOKENS { Maker::of(name) } else { None };
        let name = name.to_lowercase();
        let fits = |globs: &Vec<String>| globs.iter().any(|glob| glob_matches(glob, &name));
        let excepts = |it: &PruneLimit| {
            fits(&it.except) || maker.is_some_and(|maker| it.except_made_by.contains(&maker))
        };
        let includes = |it: &&PruneLimit| {
            it.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
                && it.only.as_ref().is_none_or(fits)
        };
        let narrowing: Vec<_> =
            self.0.iter().filter(|it| it.kinds.is_some() || it.only.is_some()).collect();
        !self.0.iter().any(excepts) && (narrowing.is_empty() || narrowing.iter().any(includes))
    }
}
