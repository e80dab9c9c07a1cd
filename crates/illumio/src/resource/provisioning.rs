//! `illumio-core_provisioning`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use palisade_model::{Check, Model, Problem, field};
use palisade_plugin::{Context, Origin, Plan, Private, Resource};
use serde::{Deserialize, Serialize};

use crate::provisioning::claims::{Claim, Claims, DraftChange};
use crate::provisioning::{DEFAULT_NOTE, ProvisioningMode, Revision, commit};
use crate::{Href, Session};

const MEMORY: &str = "memory";

/// Makes Terraform's drafts active, as one policy version, and never anyone else's.
///
/// Needs `provisioning = "resource"` on the provider, and a `depends_on` that names the policy's
/// resources or modules. See the provisioning guide.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(objects), inert(description))]
pub struct Provisioning {
    /// The `revision` of policy resources on this PCE: another way to depend on them.
    pub objects: BTreeSet<String>,
    /// The note of each policy version that it makes.
    pub description: String,
    /// The href of the last policy version that it made.
    #[field(volatile)]
    pub version: Href,
    /// Listed objects and removed rules whose drafts are not active. Any makes the plan an update.
    #[field(volatile)]
    pub pending: BTreeSet<Href>,
    /// The path of the organization's policy.
    #[field(computed)]
    pub id: String,
}

/// What the resource keeps in private state, so that it can report a removed rule. Such a rule has
/// no resource of its own any more.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// The rules, rule sets and boundaries that this state has managed.
    #[serde(rename = "rules")]
    managed: BTreeSet<Href>,
    /// The user whose key last provisioned.
    author: Option<Href>,
    /// The last plan had drafts. Terraform plans again during the apply, and may not see them then.
    has_drafts: bool,
}

impl Memory {
    fn load(private: &Private) -> Self {
        private.get(MEMORY).and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    fn store(&self, private: &mut Private) {
        private.insert(MEMORY.into(), serde_json::json!(self));
    }

    fn is_our_removal(&self, change: &DraftChange) -> bool {
        change.state == Claim::Deleted
            && self.managed.contains(&change.href)
            && self.author.as_ref().is_none_or(|author| *author == change.author)
    }
}

impl Provisioning {
    fn revisions(&self) -> impl Iterator<Item = Revision> {
        self.objects.iter().filter_map(|text| Revision::parse(text))
    }

    fn claims(&self) -> Claims {
        let mut claims = Claims::default();
        for revision in self.revisions() {
            claims.add(&revision.href, Claim::Content(revision.content));
        }
        claims
    }

    fn check_provider(&self, session: &Session) -> Result<()> {
        let Session { pce, provisioner, .. } = session;
        let advice = "set `provisioning = \"resource\"` on the provider, so that deletions are provisioned too";
        ensure!(provisioner.mode == ProvisioningMode::Resource, advice);
        if let Some(Revision { href, .. }) =
            self.revisions().find(|revision| revision.pce != pce.fingerprint())
        {
            let message = format!(
                "{href} is on another PCE. List it in a provisioning resource with that PCE's `provider`."
            );
            bail!(Problem::error(field!(self.objects), message));
        }
        Ok(())
    }

    /// Provisions this run's drafts, the listed ones, and what has left the list since `prior`.
    fn provision(self, prior: Self, cx: &mut Context<Session>) -> Result<Self> {
        self.check_provider(cx.client)?;
        let Session { pce, provisioner, .. } = cx.client;
        let mut memory = Memory::load(cx.private());
        let listed = self.claims();
        let mut claims = listed.clone();
        for gone in
            prior.revisions().filter(|it| it.pce == pce.fingerprint() && !listed.mentions(&it.href))
        {
            claims.add(&gone.href, Claim::Content(gone.content));
            // Only the deletion of a rule waits for this resource.
            if gone.href.is_rule() {
                claims.add(&gone.href, Claim::Deleted);
            }
        }
        for removed in prior.pending.intersection(&memory.managed) {
            claims.add(removed, Claim::Deleted);
        }
        provisioner.schedule.close();
        claims.extend(provisioner.claims());
        let made = provisioner.provision(&claims.units(), claims.clone(), self.note())?;

        for (href, is_deleted) in claims.hrefs() {
            if is_deleted {
                memory.managed.remove(href);
            } else if href.is_rule() {
                memory.managed.insert(href.clone());
            }
        }
        let mut version = prior.version;
        if let Some(made) = made {
            version = made.href;
            memory.author = Some(made.author).filter(|author| !author.is_empty());
        }
        Memory { has_drafts: false, ..memory }.store(cx.private());
        Ok(Self { version, pending: BTreeSet::new(), id: pce.path("sec_policy"), ..self })
    }

    fn note(&self) -> &str {
        if self.description.is_empty() { DEFAULT_NOTE } else { &self.description }
    }
}

impl Resource for Provisioning {
    type Client = Session;

    const NAME: &str = "illumio-core_provisioning";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "";

    fn validate(&self, check: &mut Check) {
        if let Some(text) =
            self.objects.iter().find(|text| !text.is_empty() && Revision::parse(text).is_none())
        {
            check.error(field!(self.objects), format!("{text:?} is not a revision. List the `revision` attribute of each policy resource."));
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let Some(session) = plan.client else { return Ok(()) };
        self.check_provider(session)?;
        let schedule = &session.provisioner.schedule;
        let has_own_reason = plan.has_changes()
            || prior.is_some_and(|prior| !prior.pending.is_empty())
            || Memory::load(plan.private()).has_drafts;
        if has_own_reason {
            schedule.plan_provisioning();
        }
        if has_own_reason || schedule.plan_provisioning_for_drafts() {
            plan.recompute(field!(self.pending));
        }
        Ok(())
    }

    fn create(self, cx: &mut Context<Session>) -> Result<Self> {
        self.provision(Self::default(), cx)
    }

    fn read(self, cx: &mut Context<Session>) -> Result<Option<Self>> {
        let (Session { pce, provisioner, .. }, claims) = (cx.client, self.claims());
        let mut memory = Memory::load(cx.private());
        memory.managed.extend(provisioner.refreshed.lock().iter().cloned());
        memory.has_drafts = provisioner.schedule.has_drafts();
        memory.store(cx.private());

        let mut units = claims.units();
        units.extend(memory.managed.iter().map(Href::unit));
        let changes =
            commit::pending_units(pce, &units)?.into_values().flat_map(|unit| unit.changes);
        let (ours, foreign): (Vec<_>, Vec<_>) =
            changes.partition(|change| claims.cover(change) || memory.is_our_removal(change));
        for change in foreign.iter().filter(|change| claims.mentions(&change.href)) {
            cx.warn(format!(
                "A draft is not active. Terraform did not write {}, so it will not provision it. Have its author provision or revert it.",
                change.description
            ));
        }
        Ok(Some(Self { pending: ours.into_iter().map(|change| change.href).collect(), ..self }))
    }

    fn update(self, prior: Self, cx: &mut Context<Session>) -> Result<Self> {
        self.provision(prior, cx)
    }

    /// Terraform destroys this resource first, so the deletions that follow provision themselves.
    fn delete(self, cx: &mut Context<Session>) -> Result<()> {
        let Session { pce, provisioner, kept_hosts, .. } = cx.client;
        kept_hosts.lock().restore_modes(pce)?;
        provisioner.schedule.close();
        if provisioner.mode == ProvisioningMode::Resource {
            let waiting = provisioner.claims().units();
            provisioner.provision(&waiting, self.claims(), self.note())?;
        }
        let mut claims = self.claims();
        for removed in self.pending.intersection(&Memory::load(cx.private()).managed) {
            claims.add(removed, Claim::Deleted);
        }
        provisioner.adopt(claims);
        Ok(())
    }

    fn import(_: &str, _: &mut Context<Session>) -> Result<Self> {
        bail!("there is nothing to import. Create it; that provisions only what is pending")
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }
}
