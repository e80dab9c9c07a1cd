//! The rights that the provider needs: for one call, to explain a refusal, and for a whole plan.

mod calls;
mod entries;
mod keys;
mod ledger;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Result, bail};
use palisade_access::listed;
use palisade_access::plan::{Plan, RootModule};
use palisade_output::plain_line;
use palisade_rules::{Need, Resource, Rules};

pub(crate) use calls::of_call;
use ledger::Ledger;

/// The least policy with which a plan can be refreshed and applied. `Display` writes its text.
pub struct LeastPolicy {
    pub rules: Rules,
    /// What the reader should know, each with the addresses that it is about.
    notes: BTreeMap<&'static str, BTreeSet<String>>,
}

impl LeastPolicy {
    /// `scope` is the provider's namespace and partition, unless its block names a namespace.
    pub fn of(plan: &Plan, root: &RootModule, scope: &crate::Scope) -> Result<Self> {
        let (mut needs, mut notes) = (BTreeSet::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for usage in plan.usages("consul", root)? {
            let mut ledger = Ledger::new(&usage, scope);
            if !types::enter(&mut ledger) {
                bail!("this version of Palisade does not know the type of {}", usage.address);
            }
            let (own_needs, own_notes) = ledger.close();
            needs.extend(own_needs);
            for note in own_notes {
                notes.entry(note).or_default().insert(usage.address.clone());
            }
        }
        Ok(Self { rules: Rules::least(needs), notes })
    }
}

impl fmt::Display for LeastPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (note, addresses) in &self.notes {
            writeln!(f, "# {}: {note}", plain_line(&listed(addresses.iter())))?;
        }
        if self.rules.iter().any(|(target, _)| target.resource == Resource::Mesh) {
            writeln!(f, "# Before Consul 1.11, write `operator` in place of `mesh`.")?;
        }
        if self.rules == Rules::default() {
            writeln!(f, "# The plan needs no rule.")?;
        }
        self.rules.fmt(f)
    }
}

/// A sentence that names the rules which meet some needs.
pub fn advice(needs: impl IntoIterator<Item = Need>) -> String {
    let rules = Rules::default().changes_to(&Rules::least(needs));
    let rules: Vec<_> =
        rules.into_iter().filter_map(|it| it.after).map(|it| format!("`{it}`")).collect();
    let noun = if rules.len() == 1 { "rule" } else { "rules" };
    format!("The token needs the {noun} {}", rules.join(" and "))
}
