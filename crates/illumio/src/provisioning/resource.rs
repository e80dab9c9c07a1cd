use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail, ensure};
use palisade_model::{Check, Model, Problem};
use palisade_plugin::{Context, Origin, Plan, Resource};

use super::claims::{Claim, Claims};
use super::revision::Revision;
use super::{DEFAULT_NOTE, Mode, commit};
use crate::Client;

/// Makes the listed drafts active, as one policy version, and never anyone else's.
///
/// Needs `provisioning = "resource"` on the provider. See the provisioning guide.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(objects), inert(description))]
pub struct Provisioning {
    /// The `revision` of each policy resource on this PCE.
    #[field(required)]
    pub objects: BTreeSet<String>,
    /// The note of each policy version that it makes.
    pub description: String,
    /// The href of the last policy version that it made.
    #[field(volatile)]
    pub version: String,
    /// The listed objects whose drafts are not active. Any such object makes the plan an update.
    #[field(volatile)]
    pub pending: BTreeSet<String>,
    /// The path of the organization's policy.
    #[field(computed)]
    pub id: String,
}

impl Provisioning {
    fn revisions(&self) -> impl Iterator<Item = Revision> {
        self.objects.iter().filter_map(|text| Revision::parse(text))
    }

    fn claims(&self) -> Claims {
        let mut claims = Claims::default();
        self.revisions()
            .for_each(|revision| claims.add(&revision.href, Claim::Content(revision.content)));
        claims
    }

    fn check_provider(&self, pce: &Client) -> Result<()> {
        let advice = "set `provisioning = \"resource\"` on the provider, so that deletions are provisioned too";
        ensure!(pce.options().provisioning == Mode::Resource, advice);
        if let Some(Revision { href, .. }) =
            self.revisions().find(|revision| revision.pce != pce.fingerprint())
        {
            let message = format!(
                "{href} is on another PCE. List it in a provisioning resource with that PCE's `provider`."
            );
            bail!(Problem::error("objects", message));
        }
        Ok(())
    }

    /// What has left the list since `prior` is provisioned too: it was probably deleted.
    fn provision(self, prior: Self, pce: &Client) -> Result<Self> {
        self.check_provider(pce)?;
        let listed = self.claims();
        let mut claims = listed.clone();
        for gone in
            prior.revisions().filter(|it| it.pce == pce.fingerprint() && !listed.mentions(&it.href))
        {
            claims.add(&gone.href, Claim::Content(gone.content));
            // Our deletion of anything but a rule has provisioned itself.
            if crate::href::is_rule(&gone.href) {
                claims.add(&gone.href, Claim::Deleted);
            }
        }
        let note =
            Some(self.description.as_str()).filter(|note| !note.is_empty()).unwrap_or(DEFAULT_NOTE);
        let version = pce.provision(&claims.units(), claims, note)?.unwrap_or(prior.version);
        Ok(Self { version, pending: BTreeSet::new(), id: pce.path("sec_policy"), ..self })
    }
}

impl Resource for Provisioning {
    type Client = Client;

    const NAME: &str = "illumio-core_provisioning";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "";

    fn validate(&self, check: &mut Check) {
        if let Some(text) =
            self.objects.iter().find(|text| !text.is_empty() && Revision::parse(text).is_none())
        {
            check.error("objects", format!("{text:?} is not a revision. List the `revision` attribute of each policy resource."));
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        if prior.is_some_and(|prior| !prior.pending.is_empty()) {
            plan.recompute("pending");
        }
        plan.client.map_or(Ok(()), |pce| self.check_provider(pce))
    }

    fn create(self, cx: &mut Context<Client>) -> Result<Self> {
        cx.client.ledger.is_tearing_down.store(false, Ordering::Relaxed);
        self.provision(Self::default(), cx.client)
    }

    fn read(self, cx: &mut Context<Client>) -> Result<Option<Self>> {
        let claims = self.claims();
        let changes = commit::pending(cx.client, &claims.units())?
            .into_values()
            .flat_map(|unit| unit.changes);
        let (ours, foreign): (Vec<_>, Vec<_>) = changes.partition(|change| claims.cover(change));
        for change in foreign.iter().filter(|change| claims.mentions(&change.href)) {
            cx.warn(format!(
                "A draft is not active. Terraform did not write {}, so it will not provision it. Have its author provision or revert it.",
                change.description
            ));
        }
        Ok(Some(Self { pending: ours.into_iter().map(|change| change.href).collect(), ..self }))
    }

    fn update(self, prior: Self, cx: &mut Context<Client>) -> Result<Self> {
        self.provision(prior, cx.client)
    }

    /// Terraform destroys this resource first, so the deletions that follow provision themselves.
    fn delete(self, cx: &mut Context<Client>) -> Result<()> {
        cx.client.ledger.claims.lock().extend(self.claims());
        cx.client.ledger.is_tearing_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn import(_: &str, _: &mut Context<Client>) -> Result<Self> {
        bail!("there is nothing to import. Create it; that provisions only what is pending")
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }
}
