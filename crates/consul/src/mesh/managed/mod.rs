//! Creating, refreshing, updating and deleting a whole config entry, for the JSON resource and the
//! typed ones alike.

mod baseline;
mod config_entry;
mod guarded;
pub(crate) mod whole;

pub use config_entry::ConfigEntry;

use anyhow::{Context as _, Result};
use palisade_model::{Attribute, Json};
use palisade_plugin::{Context, Plan, Private};

use super::entry::canonical::sendable;
use super::entry::echo::contains_sent;
use super::entry::store::index_of;
use super::entry::{EntryKey, INTENTIONS, Tenancy, canonical, presentable, shapes};
use super::intentions::{Author, LegacyIds};
use crate::{Consul, Placement, Scope, unconfirmed};

use baseline::Baseline;
use whole::Unmanaged;

/// An entry as a configuration or a state has it.
pub struct Managed {
    pub key: EntryKey,
    pub entry: Json,
    pub unmanaged: Unmanaged,
    pub legacy_ids: LegacyIds,
    /// The resource's type and import id, for an error that shows its import block.
    pub type_name: &'static str,
    pub import_id: String,
}

/// How the server's entry compares with a [`Managed`] one.
pub enum Live {
    Same,
    Different(Json),
}

impl Managed {
    /// Creates or updates the entry. `resource` is saved to the state as soon as the write may have
    /// landed, so that a later failure does not lose it.
    pub fn write(
        &self,
        resource: &impl Attribute,
        prior: Option<&Json>,
        cx: &mut Context<Consul>,
    ) -> Result<Live> {
        let written = match prior {
            _ if self.is_intentions() => whole::write(self, prior, cx).map(Some),
            Some(prior) => guarded::update(self, prior, cx).map(|()| None),
            None => guarded::create(self, cx).map(|()| None),
        };
        let read_back = match prior {
            Some(_) => written?,
            None => unconfirmed::record(written, resource, cx)?,
        };
        cx.checkpoint(resource);
        Baseline::default().store(cx.private());
        let mut echo = match read_back {
            Some(echo) => echo,
            None => {
                self.key.get(cx.client)?.context("it was deleted right after it was written")?
            }
        };
        let seen = Some(index_of(&echo));
        // Another state may add a source at any moment. That is for the next plan to judge.
        let is_shared = self.is_intentions() && whole::retain_sources_of(self, &mut echo);
        let (sent, held) = self.canonical_pair(&echo);
        // Keys that the server adds are tolerated, except in a grant, where they may widen access.
        let is_held = contains_sent(&self.key.kind, &sent, &held)
            && (!self.is_intentions() || whole::has_same_grants(self, &echo));
        if !is_held {
            Baseline { seen, ..Baseline::default() }.store(cx.private());
            return Ok(self.different(&echo));
        }
        let exchange = (sent != held).then(|| (self.entry.clone(), echo));
        let index = if is_shared { None } else { seen };
        Baseline { index, seen, exchange }.store(cx.private());
        Ok(Live::Same)
    }

    pub fn refresh(&self, cx: &mut Context<Consul>) -> Result<Option<Live>> {
        let mut live = self.key.refresh(cx.client)?;
        if self.is_intentions() {
            live = whole::refresh(self, live, cx);
        }
        let Some(live) = live else { return Ok(None) };
        let (kind, tenancy) = (&self.key.kind, Tenancy::of_entry(&live));
        let (stored, held) = self.canonical_pair(&live);
        let mut baseline = Baseline::load(cx.private());
        let index = live.get("ModifyIndex").and_then(Json::as_u64);
        let echoed =
            baseline.exchange.as_ref().filter(|(_, echo)| canonical(kind, &tenancy, echo) == held);
        let comparison = match echoed {
            _ if stored == held => Live::Same,
            Some((sent, _)) if canonical(kind, &tenancy, sent) == stored => Live::Same,
            Some((sent, _)) => Live::Different(sent.clone()),
            // The index has not moved, so nobody wrote the entry: the new keys come from an upgrade.
            None if index.is_some()
                && baseline.index == index
                && contains_sent(kind, &stored, &held) =>
            {
                baseline.exchange = Some((self.entry.clone(), live));
                Live::Same
            }
            None => self.different(&live),
        };
        baseline.index = if matches!(comparison, Live::Same) { index } else { None };
        baseline.seen = index;
        baseline.store(cx.private());
        Ok(Some(comparison))
    }

    /// Refreshes after a create whose outcome was unknown. An entry with other content was written
    /// by someone else, so it is not adopted.
    pub fn recover(&self, cx: &mut Context<Consul>) -> Result<Option<Live>> {
        let Some(live) = self.refresh(cx)? else { return Ok(None) };
        let is_ours = match &live {
            Live::Same => true,
            Live::Different(_) if self.is_intentions() => whole::has_written(cx),
            Live::Different(entry) => {
                let (sent, held) = self.canonical_pair(entry);
                self.is_unfamiliar() && contains_sent(&self.key.kind, &sent, &held)
            }
        };
        Ok(is_ours.then_some(live))
    }

    pub fn delete(&self, cx: &mut Context<Consul>) -> Result<()> {
        if self.is_intentions() { whole::delete(self, cx) } else { guarded::delete(self, cx) }
    }

    /// Only intentions need cleaning up: the next create adopts any other entry that has its content.
    pub fn abandon(&self, cx: &mut Context<Consul>) -> Result<()> {
        if self.is_intentions() { whole::abandon(self, cx) } else { Ok(()) }
    }

    pub fn holds(&self, consul: Option<&Consul>, private: Option<&Private>) -> Vec<String> {
        if self.is_intentions() {
            return whole::holds(self, consul, private);
        }
        vec![self.key.holding(consul)]
    }

    pub fn plan(&self, prior: Option<&Json>, plan: &mut Plan<Consul>) -> Result<()> {
        if !plan.known("") {
            return Ok(());
        }
        match (prior, plan.client) {
            (Some(prior), _) if self.is_intentions() => whole::plan_update(self, prior, plan),
            (None, Some(consul)) if self.is_intentions() => whole::plan_create(self, consul, plan),
            (None, Some(consul)) => guarded::plan_create(self, consul, plan),
            _ => Ok(()),
        }
    }

    /// Whether this configuration means the same as `prior`, so that the plan shows no change.
    pub fn means(&self, prior: &Json, consul: Option<&Consul>) -> bool {
        let kind = &self.key.kind;
        let is_same_in = |tenancy: &Tenancy| {
            canonical(kind, tenancy, &self.entry) == canonical(kind, tenancy, prior)
        };
        if self.entry == *prior || is_same_in(&Tenancy::as_written(&self.key.scope)) {
            return true;
        }
        // One of the two may spell out the token's namespace or partition.
        let text = format!("{}{prior}", self.entry).to_lowercase();
        if !text.contains("\"namespace\":") && !text.contains("\"partition\":") {
            return false;
        }
        consul.and_then(|it| self.key.placement(it).ok()).is_some_and(|it| is_same_in(&it.tenancy))
    }

    pub(crate) fn author(&self) -> Author {
        let Self { type_name, import_id, legacy_ids, .. } = self;
        Author { type_name, import_id: import_id.clone(), legacy_ids: *legacy_ids }
    }

    fn canonical_pair(&self, live: &Json) -> (Json, Json) {
        let (kind, tenancy) = (&self.key.kind, Tenancy::of_entry(live));
        (canonical(kind, &tenancy, &self.entry), canonical(kind, &tenancy, live))
    }

    /// Whether it has a kind or a key whose defaults we do not know.
    fn is_unfamiliar(&self) -> bool {
        let (kind, anywhere) = (&self.key.kind, Placement::shown_as(&Scope::default()));
        shapes::of_kind(kind).is_none() || !sendable(kind, &anywhere, &self.entry).1.is_empty()
    }

    fn is_intentions(&self) -> bool {
        self.key.kind == INTENTIONS
    }

    fn different(&self, live: &Json) -> Live {
        let tenancy = Tenancy::of_entry(live);
        let entry = presentable(&self.key.kind, &tenancy, live);
        Live::Different(if self.is_intentions() {
            whole::in_order_of(self, &tenancy, entry)
        } else {
            entry
        })
    }
}
