//! The work of `palisade provision`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::commit::Subset;
use super::journal::Journal;
use crate::{Client, Href};

/// What became of the lines of `hrefs.csv`.
#[derive(Debug, serde::Serialize)]
pub struct Provisioned {
    /// The href of the new policy version, if there is one.
    pub version: Option<Href>,
    /// The drafts that are now active, or that would be after a dry run.
    pub provisioned: Vec<Href>,
    /// Listed objects with no pending change of Terraform's.
    pub not_pending: Vec<Href>,
    /// How many objects stay in the file because they were written on another PCE.
    pub left_for_other_pces: usize,
}

/// Whether to provision, or only to report what would be provisioned.
#[derive(Clone, Copy, PartialEq)]
pub enum Run {
    Real,
    Dry,
}

/// Provisions the drafts that the file lists for this PCE, and takes them off the list.
pub fn provision_file(pce: &Client, path: &Path, note: &str, run: Run) -> Result<Provisioned> {
    let mut journal = Journal::open(path)?.with_context(|| {
        format!("there is no {}. Terraform writes it, in its working directory, when it changes the policy", path.display())
    })?;
    let claims = journal.claims(pce.fingerprint())?;
    let mut units = claims.units();
    for unit in &units {
        ensure!(
            unit.starts_with(&pce.path("")),
            "{unit} is not in the organization {}; check ILLUMIO_PCE_ORG_ID",
            pce.path("")
        );
    }
    let subset = Subset::gather(pce, &units, &claims)?;
    let provisioned: Vec<_> = subset.iter().flat_map(Subset::hrefs).cloned().collect();
    for href in &provisioned {
        units.remove(href);
    }
    let mut outcome = Provisioned {
        version: None,
        provisioned,
        not_pending: units.into_iter().collect(),
        left_for_other_pces: 0,
    };
    if run == Run::Real {
        let version = subset.map(|subset| subset.commit(pce, note)).transpose()?;
        outcome.version = version.map(|version| version.href);
        let left = journal.clear_pce(pce.fingerprint());
        outcome.left_for_other_pces = left.with_context(|| {
            format!("the policy is provisioned, but {} was not cleared", path.display())
        })?;
    }
    Ok(outcome)
}
