//! From drafts to the active policy.
//!
//! Every write of a policy object leaves a claim on its draft. A draft is provisioned only while
//! it is in a claimed state, so other people's work never goes along with ours.

mod claims;
mod command;
mod commit;
pub(crate) mod drafts;
mod journal;
mod resource;
mod revision;
mod schedule;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use palisade_model::Json;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use self::claims::{Claim, Claims};
pub use self::command::{Provisioned, provision_file};
use self::commit::{PolicyVersion, Subset};
use self::journal::Journal;
pub use self::resource::Provisioning;
pub(crate) use self::revision::{Revision, short_digest};
pub(crate) use self::schedule::{Schedule, Shift};
use crate::{Client, href, kind};

pub const JOURNAL: &str = "hrefs.csv";
pub const DEFAULT_NOTE: &str = "Provisioned by terraform";

/// Who provisions what Terraform writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// `palisade provision`, from `hrefs.csv`.
    #[default]
    File,
    /// An `illumio-core_provisioning` resource.
    Resource,
}

/// What this run has written.
#[derive(Default)]
pub(crate) struct Ledger {
    claims: Mutex<Claims>,
    /// Shared by writers and exclusive for provisioning, which so never sees a write without its claim.
    turn: RwLock<()>,
    /// The rules, rule sets and boundaries that this process has refreshed, and so knows to be
    /// Terraform's. The deletion of these may wait for the provisioning resource.
    refreshed_rules: Mutex<BTreeSet<String>>,
    /// The rule sets and boundaries that this run replaces with one of another name.
    replaced: Mutex<BTreeSet<String>>,
}

impl Client {
    /// Hold this from before a write of a policy object until its claim is made.
    pub(crate) fn begin_draft(&self) -> RwLockReadGuard<'_, ()> {
        self.ledger.turn.read()
    }

    /// `known` if it is a revision on this PCE, and otherwise that of the draft as it is.
    pub(crate) fn revision(&self, known: &str, href: &str, draft: &Json) -> String {
        match Revision::parse(known) {
            Some(revision) if revision.pce == self.fingerprint() => known.to_owned(),
            _ => self.revision_of(href, draft).to_string(),
        }
    }

    fn revision_of(&self, href: &str, draft: &Json) -> Revision {
        Revision {
            href: href.to_owned(),
            pce: self.fingerprint().to_owned(),
            content: revision::content_digest(draft),
        }
    }

    /// The active copy, if the draft holds an edit made since the revision `known`. Ask before writing.
    pub(crate) fn active_under_foreign_edit(
        &self,
        href: &str,
        draft: Option<&Json>,
        known: &str,
    ) -> Result<Option<Json>> {
        match draft {
            Some(draft) if draft["update_type"] == "delete" => {
                bail!(crate::resource::marked_for_deletion(href, draft))
            }
            Some(draft)
                if draft["update_type"] == "update"
                    && self.revision_of(href, draft).to_string() != known =>
            {
                self.fetch(&href::active(href))
            }
            _ => Ok(None),
        }
    }

    /// Claims a draft that was just written, and returns its revision. Where someone else had edited
    /// it, keys that are not ours count as they are in `active`, so that their edit stays unclaimed.
    pub(crate) fn claim_write(
        &self,
        href: &str,
        draft: &Json,
        active: Option<&Json>,
        is_ours: &dyn Fn(&str) -> bool,
    ) -> Result<String> {
        let source = |key| active.filter(|_| !is_ours(key)).unwrap_or(draft);
        let content = revision::content_keys().map(|key| (key, source(key)[key].clone())).collect();
        let revision = self.revision_of(href, &content);
        self.claim(href, Claim::Content(revision.content.clone()))?;
        Ok(revision.to_string())
    }

    /// Whether this run has changed the draft, as deleting a label group changes its parents.
    pub(crate) fn has_claimed(&self, href: &str) -> bool {
        self.ledger.claims.lock().mentions(href)
    }

    /// Claims a draft that may have been written, though what it now holds could not be read.
    pub(crate) fn claim_unread(&self, href: &str) -> Result<()> {
        self.claim(href, Claim::Unread)
    }

    fn claim(&self, href: &str, claim: Claim) -> Result<()> {
        let mut claims = self.ledger.claims.lock();
        if self.options().provisioning == Mode::File {
            let appended =
                Journal::create(Path::new(JOURNAL))?.append(self.fingerprint(), href, &claim);
            appended.with_context(|| format!("cannot add {href} to {JOURNAL}"))?;
        }
        claims.add(href, claim);
        Ok(())
    }

    /// Provisions those of `units` that are pending, and returns the policy version if there was one.
    fn provision(
        &self,
        units: &BTreeSet<String>,
        mut claims: Claims,
        note: &str,
    ) -> Result<Option<PolicyVersion>> {
        let _turn = self.ledger.turn.write();
        claims.extend(self.ledger.claims.lock().clone());
        if let Some(mut journal) = Journal::open(Path::new(JOURNAL))? {
            let mut recorded = journal.claims(self.fingerprint())?;
            if self.options().provisioning == Mode::Resource {
                recorded.forget_unattributed();
            }
            claims.extend(recorded);
        }
        Subset::gather(self, units, &claims)?.map(|subset| subset.commit(self, note)).transpose()
    }

    /// Provisions a virtual service that has never been active, since only then can it be bound.
    pub(crate) fn require_active(&self, service: &str) -> Result<()> {
        if self.fetch(&href::active(service))?.is_some() {
            return Ok(());
        }
        self.provision(&[href::draft(service)].into(), Claims::default(), DEFAULT_NOTE).context(
            "the virtual service is only a draft, and must be provisioned before it can be bound",
        )?;
        let advice = "is only a draft, and not one that is known to be Terraform's. Provision it, or make the binding \
                      depend on an `illumio-core_provisioning` resource that lists it";
        self.fetch(&href::active(service))?
            .map(drop)
            .with_context(|| format!("the virtual service {service} {advice}"))
    }

    /// Deletes a policy object. With a provisioning resource, it is then gone from the active policy
    /// too, except that a rule or a replaced object waits for that resource, so that there is no gap.
    pub(crate) fn delete_draft(&self, href: &str) -> Result<()> {
        let mut units = BTreeSet::from([href::unit(href).to_owned()]);
        let was_live;
        {
            let _turn = self.begin_draft();
            let parents = self.parent_groups(href)?;
            was_live = self.fetch(href)?.is_some_and(|draft| draft["update_type"] != "delete");
            if was_live {
                self.delete(href)?;
            }
            self.claim(href, Claim::Deleted)?;
            for parent in parents {
                let Some(draft) = self.fetch(&parent)? else { continue };
                self.claim_write(&parent, &draft, None, &|_| true)?;
                units.insert(parent);
            }
        }
        let may_have_successor = href::is_rule(href) || self.ledger.replaced.lock().contains(href);
        let waits = was_live && may_have_successor && !self.schedule.misses_provisioning();
        if self.options().provisioning == Mode::Resource && !waits {
            self.provision(&units, Claims::default(), DEFAULT_NOTE)
                .context("the draft is deleted, but the active copy is not")?;
        }
        Ok(())
    }

    /// The groups that deleting a label group will edit, less those that hold other pending edits.
    fn parent_groups(&self, group: &str) -> Result<Vec<String>> {
        if href::subset_key(group) != Some("label_groups") {
            return Ok(Vec::new());
        }
        let parents = self.fetch(&format!("{group}/member_of"))?.unwrap_or_default();
        let hrefs: Vec<_> = crate::fields::items(&parents)
            .iter()
            .filter_map(|parent| parent["href"].as_str())
            .map(href::draft)
            .collect();
        let pending = commit::pending(self, &hrefs.iter().cloned().collect())?;
        let mut claims = self.ledger.claims.lock().clone();
        if self.options().provisioning == Mode::File
            && let Some(mut journal) = Journal::open(Path::new(JOURNAL))?
        {
            claims.extend(journal.claims(self.fingerprint())?);
        }
        let is_clean = |parent: &String| {
            pending
                .get(parent)
                .is_none_or(|unit| unit.changes.iter().all(|change| claims.cover(change)))
        };
        Ok(hrefs.into_iter().filter(is_clean).collect())
    }

    /// Runs the `delete` of `href`, and once more if this run could free it from what held on to it.
    pub(crate) fn releasing(&self, href: &str, delete: &dyn Fn() -> Result<()>) -> Result<()> {
        let refusal = match delete() {
            Err(error) if crate::client::is_in_use(&error) => error,
            outcome => return outcome,
        };
        let was_on_host = kind::LABEL.parse(href).is_ok() && self.unlabel_kept_hosts(href)?;
        if self.release(href)? || was_on_host { delete() } else { Err(refusal) }
    }

    /// Provisions this run's drafts whose active copies still name `href`, and so keep it from being
    /// deleted. Returns whether it is worth trying the delete again.
    fn release(&self, href: &str) -> Result<bool> {
        if self.options().provisioning == Mode::File {
            return Ok(false);
        }
        let actives: Vec<_> =
            self.ledger.claims.lock().units().iter().map(|unit| href::active(unit)).collect();
        let mention = Json::from(href::active(href)).to_string();
        let users = self
            .fetch_all(&actives)?
            .into_iter()
            .filter(|(_, active)| active.to_string().contains(&mention));
        self.provision(
            &users.map(|(active, _)| href::draft(&active)).collect(),
            Claims::default(),
            DEFAULT_NOTE,
        )?;
        // Another delete may have just provisioned the same drafts.
        Ok(!actives.is_empty())
    }
}
