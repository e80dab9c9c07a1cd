//! The life of a whole entry under Terraform, for the JSON resource and the typed ones alike.

use anyhow::{Context as _, Result};
use palisade_model::{Attribute, Json};
use palisade_plugin::Context;
use serde::{Deserialize, Serialize};

use super::echo::holds;
use super::{EntryKey, INTENTIONS, Tenancy, canonical, presentable};
use crate::Consul;
use crate::mesh::intentions::whole::{self, Unmanaged};
use crate::mesh::waiting::until_consistent;
use crate::unconfirmed;

/// An entry as a configuration or a state has it.
pub struct Managed {
    pub key: EntryKey,
    pub entry: Json,
    pub unmanaged: Unmanaged,
}

/// How the server's entry compares with a [`Managed`] one.
pub enum Live {
    Same,
    Different(Json),
}

/// What is known of the last write, in private state. Raw, so that comparison can improve.
#[derive(Default, Serialize, Deserialize)]
struct Baseline {
    /// The entry's index when it last matched the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<u64>,
    /// What was sent and what came back, if the server added something that we cannot foresee.
    #[serde(skip_serializing_if = "Option::is_none")]
    exchange: Option<(Json, Json)>,
}

impl Managed {
    /// `resource` goes in the state as soon as the server may have it.
    pub fn write(
        &self,
        resource: &impl Attribute,
        prior: Option<&Json>,
        cx: &mut Context<Consul>,
    ) -> Result<Live> {
        let (consul, key) = (cx.client, &self.key);
        let written = self.put(prior, cx);
        match prior {
            Some(_) => written?,
            None => unconfirmed::record(written, resource, cx)?,
        }
        cx.checkpoint(resource);
        Baseline::default().store(cx);
        let mut echo = key.get(consul)?.context("it was deleted right after it was written")?;
        let mut index = echo.get("ModifyIndex").and_then(Json::as_u64);
        // Another state may add a source at any moment. That is for the next plan to judge.
        if whole::retain_sources_of(self, &mut echo) {
            index = None;
        }
        let (sent, held) = self.canonical_pair(&echo);
        if !holds(&key.kind, &sent, &held) {
            return Ok(Live::Different(presentable(&key.kind, &Tenancy::of_entry(&echo), &echo)));
        }
        Baseline { index, exchange: (sent != held).then(|| (self.entry.clone(), echo)) }.store(cx);
        Ok(Live::Same)
    }

    fn put(&self, prior: Option<&Json>, cx: &mut Context<Consul>) -> Result<()> {
        let (consul, key) = (cx.client, &self.key);
        let body = key.body(consul, &self.entry)?;
        if key.kind == INTENTIONS {
            whole::write(self, body, prior, cx)?;
        } else if prior.is_some() || !self.put_new(&body, cx)? {
            until_consistent(consul, || Ok(key.put(consul, &body)?.send()?))?;
        }
        Ok(())
    }

    /// False when another entry has the name, which is then overwritten as upstream does.
    fn put_new(&self, body: &Json, cx: &mut Context<Consul>) -> Result<bool> {
        let (consul, key) = (cx.client, &self.key);
        if until_consistent(consul, || Ok(key.put(consul, body)?.query("cas", 0).fetch()?))? {
            return Ok(true);
        }
        let existing = key.get(consul).ok().flatten().map(|live| self.canonical_pair(&live));
        if existing.is_some_and(|(sent, held)| sent != held) {
            cx.warn(format!(
                "An existing config entry was overwritten. The {} entry {:?} was there with other \
                 content. If another state manages it, the two will keep undoing each other.",
                key.kind, key.name
            ));
        }
        Ok(false)
    }

    pub fn refresh(&self, cx: &mut Context<Consul>) -> Result<Option<Live>> {
        let Some(mut live) = self.key.refresh(cx.client)? else { return Ok(None) };
        if self.unmanaged == Unmanaged::Keep {
            whole::retain_own_sources(self, &mut live, cx);
        }
        let (kind, tenancy) = (&self.key.kind, Tenancy::of_entry(&live));
        let (stored, held) = self.canonical_pair(&live);
        let (mut baseline, index) =
            (Baseline::load(cx), live.get("ModifyIndex").and_then(Json::as_u64));
        let echoed =
            baseline.exchange.as_ref().filter(|(_, echo)| canonical(kind, &tenancy, echo) == held);
        let verdict = match echoed {
            _ if stored == held => Live::Same,
            Some((sent, _)) if canonical(kind, &tenancy, sent) == stored => Live::Same,
            Some((sent, _)) => Live::Different(sent.clone()),
            // Nobody has written it, so an upgraded server added the keys.
            None if index.is_some() && baseline.index == index && holds(kind, &stored, &held) => {
                baseline.exchange = Some((self.entry.clone(), live));
                Live::Same
            }
            None => Live::Different(whole::in_order_of(
                self,
                &tenancy,
                presentable(kind, &tenancy, &live),
            )),
        };
        baseline.index = index.filter(|_| matches!(verdict, Live::Same));
        baseline.store(cx);
        Ok(Some(verdict))
    }

    pub fn delete(&self, cx: &mut Context<Consul>) -> Result<()> {
        if self.key.kind == INTENTIONS {
            return whole::delete(self, cx);
        }
        until_consistent(cx.client, || Ok(self.key.delete(cx.client)?.send()?)).map(drop)
    }

    /// Whether a plan can keep `prior` for this configuration.
    pub fn means(&self, prior: &Json, consul: Option<&Consul>) -> bool {
        let is_same_in = |tenancy: &Tenancy| {
            canonical(&self.key.kind, tenancy, &self.entry)
                == canonical(&self.key.kind, tenancy, prior)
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

    fn canonical_pair(&self, live: &Json) -> (Json, Json) {
        let (kind, tenancy) = (&self.key.kind, Tenancy::of_entry(live));
        (canonical(kind, &tenancy, &self.entry), canonical(kind, &tenancy, live))
    }
}

impl Baseline {
    fn load(cx: &mut Context<Consul>) -> Self {
        cx.private().get("baseline").and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    fn store(self, cx: &mut Context<Consul>) {
        cx.private().insert("baseline".into(), serde_json::to_value(self).unwrap_or_default());
    }
}
