//! Keeps the claims of one run, and provisions the drafts that they cover.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use palisade_model::Json;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::claims::{Claim, Claims};
use super::commit::{self, Commit, Subset};
use super::journal::Journal;
use super::schedule::Schedule;
use super::{DEFAULT_NOTE, JOURNAL, ProvisioningMode, Revision};
use crate::fields::{Pending, items};
use crate::row::Row;
use crate::{Client, Href, kind};

pub(crate) struct Provisioner {
    pce: Arc<Client>,
    pub mode: ProvisioningMode,
    pub schedule: Schedule,
    claims: Mutex<Claims>,
    /// Writes hold this lock shared, and provisioning holds it exclusively. So provisioning never
    /// sees a draft that is written and not yet claimed.
    turn: RwLock<()>,
    /// The rules, rule sets and boundaries that this process has refreshed, and so knows to be
    /// Terraform's. Only the deletion of these can wait for the provisioning resource.
    pub refreshed: Mutex<BTreeSet<Href>>,
    /// The rule sets and boundaries that this run replaces with one of another name.
    pub replaced: Mutex<BTreeSet<Href>>,
}

impl Provisioner {
    pub fn new(pce: Arc<Client>, mode: ProvisioningMode) -> Self {
        Self {
            pce,
            mode,
            schedule: Schedule::new(mode),
            claims: Default::default(),
            turn: Default::default(),
            refreshed: Default::default(),
            replaced: Default::default(),
        }
    }

    /// Hold this from before a write of a policy object until its claim is made.
    pub fn begin_draft(&self) -> RwLockReadGuard<'_, ()> {
        self.turn.read()
    }

    /// The revision to keep in the state: `known` if it belongs to this PCE, else that of `draft`.
    pub fn revision(&self, known: &str, href: &Href, draft: &Json) -> String {
        match Revision::parse(known) {
            Some(revision) if revision.pce == self.pce.fingerprint() => known.to_owned(),
            _ => self.revision_of(href, draft).to_string(),
        }
    }

    fn revision_of(&self, href: &Href, draft: &Json) -> Revision {
        Revision::new(href, self.pce.fingerprint(), draft)
    }

    /// Call before a write. Returns the active copy if someone has edited the draft since Terraform
    /// wrote the revision `known`.
    pub fn active_under_foreign_edit(
        &self,
        href: &Href,
        draft: &Json,
        known: &str,
    ) -> Result<Option<Json>> {
        match draft.pending() {
            Some(Pending::Delete) => bail!(marked_for_deletion(href, draft)),
            Some(Pending::Update) if self.revision_of(href, draft).to_string() != known => {
                self.pce.fetch(&href.active())
            }
            _ => Ok(None),
        }
    }

    /// Claims the draft for as long as it has this content.
    pub fn claim_content(&self, href: &Href, content: &Json) -> Result<Revision> {
        let revision = self.revision_of(href, content);
        self.claim(href, Claim::Content(revision.content.clone()))?;
        Ok(revision)
    }

    pub fn claim(&self, href: &Href, claim: Claim) -> Result<()> {
        let mut claims = self.claims.lock();
        if self.mode == ProvisioningMode::File {
            let mut journal = Journal::create(Path::new(JOURNAL))?;
            let appended = journal.append(self.pce.fingerprint(), href, &claim);
            appended.with_context(|| format!("cannot add {href} to {JOURNAL}"))?;
        }
        claims.add(href, claim);
        Ok(())
    }

    /// Takes over the claims of an earlier run.
    pub fn adopt(&self, claims: Claims) {
        self.claims.lock().extend(claims);
    }

    pub fn claims(&self) -> Claims {
        self.claims.lock().clone()
    }

    /// Whether this run has changed the draft, as deleting a label group changes its parents.
    pub fn has_claimed(&self, href: &Href) -> bool {
        self.claims.lock().mentions(href)
    }

    fn journal_claims(&self) -> Result<Claims> {
        match Journal::open(Path::new(JOURNAL))? {
            Some(mut journal) => journal.claims(self.pce.fingerprint()),
            None => Ok(Claims::default()),
        }
    }

    /// Provisions those of `units` that are pending. They must be covered by `claims`, by this
    /// run's own claims, or by those in `hrefs.csv`.
    pub fn provision(
        &self,
        units: &BTreeSet<Href>,
        mut claims: Claims,
        note: &str,
    ) -> Result<Option<Commit>> {
        let _turn = self.turn.write();
        claims.extend(self.claims());
        let mut recorded = self.journal_claims()?;
        if self.mode == ProvisioningMode::Resource {
            recorded.forget_unattributed();
        }
        claims.extend(recorded);
        let subset = Subset::gather(&self.pce, units, &claims)?;
        subset.map(|subset| subset.commit(&self.pce, note)).transpose()
    }

    /// Provisions `units` without waiting for the provisioning resource.
    pub fn provision_now(&self, units: &BTreeSet<Href>) -> Result<()> {
        self.provision(units, Claims::default(), DEFAULT_NOTE).map(drop)
    }

    /// Provisions a virtual service that has never been active, since only then can it be bound.
    pub fn require_active(&self, service: &Href) -> Result<()> {
        if self.pce.fetch(&service.active())?.is_some() {
            return Ok(());
        }
        self.provision_now(&[service.draft()].into()).context(
            "the virtual service is only a draft, and must be provisioned before it can be bound",
        )?;
        ensure!(
            self.pce.fetch(&service.active())?.is_some(),
            "the virtual service {service} is only a draft, and not one that is known to be \
             Terraform's. Provision it, or make the binding depend on an \
             `illumio-core_provisioning` resource that lists it"
        );
        Ok(())
    }

    /// Deletes a policy object's draft. In `resource` mode the deletion is provisioned at once. But
    /// that of a rule or a replaced object waits for the provisioning resource, so that it and its
    /// successor change over in one policy version.
    pub fn delete_draft(&self, href: &Href) -> Result<()> {
        let mut units = BTreeSet::from([href.unit()]);
        let turn = self.begin_draft();
        let parents = self.parent_groups(href)?;
        let was_live = self.pce.fetch(href)?.is_some_and(|draft| !draft.is_marked_for_deletion());
        if was_live {
            self.pce.delete(href)?;
        }
        self.claim(href, Claim::Deleted)?;
        for parent in parents {
            if let Some(draft) = self.pce.fetch(&parent)? {
                self.claim_content(&parent, &draft)?;
                units.insert(parent);
            }
        }
        drop(turn);

        let may_have_successor = href.is_rule() || self.replaced.lock().contains(href);
        let waits = was_live && may_have_successor && !self.schedule.misses_provisioning();
        if self.mode == ProvisioningMode::Resource && !waits {
            self.provision_now(&units)
                .context("the draft is deleted, but the active copy is not")?;
        }
        Ok(())
    }

    /// Deleting a label group also edits the groups that contain it. Returns those groups, except
    /// any in which other people have pending edits.
    fn parent_groups(&self, group: &Href) -> Result<Vec<Href>> {
        if !kind::LABEL_GROUP.has_member(group) {
            return Ok(Vec::new());
        }
        let answer = self.pce.fetch(&group.join("member_of"))?.unwrap_or_default();
        let mut parents: Vec<_> = items(&answer).iter().map(|row| row.href().draft()).collect();
        parents.retain(|parent| !parent.is_empty());
        let pending = commit::pending_units(&self.pce, &parents.iter().cloned().collect())?;
        let mut claims = self.claims();
        if self.mode == ProvisioningMode::File {
            claims.extend(self.journal_claims()?);
        }
        parents.retain(|parent| {
            pending.get(parent).is_none_or(|unit| unit.changes.iter().all(|it| claims.cover(it)))
        });
        Ok(parents)
    }

    /// Provisions this run's drafts whose active copies still name `href`, and so keep it from being
    /// deleted. Returns whether it is worth trying the delete again.
    pub fn provision_users_of(&self, href: &Href) -> Result<bool> {
        if self.mode == ProvisioningMode::File {
            return Ok(false);
        }
        let actives: Vec<_> = self.claims.lock().units().iter().map(Href::active).collect();
        let mention = Json::from(href.active().as_str()).to_string();
        let mut users = self.pce.fetch_all(&actives)?;
        users.retain(|_, active| active.to_string().contains(&mention));
        self.provision_now(&users.keys().map(Href::draft).collect())?;
        // Even with no users left, another delete may have just provisioned them.
        Ok(!actives.is_empty())
    }
}

pub(crate) fn marked_for_deletion(href: &Href, draft: &Json) -> String {
    let author = draft.author();
    let author = if author.is_empty() { "Someone" } else { author.as_str() };
    format!(
        "A draft is marked for deletion. {author} deleted {href}, which keeps its name until that \
         is provisioned. Revert the deletion to keep the object, or provision it and Terraform \
         creates the object again."
    )
}
