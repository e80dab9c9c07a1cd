//! Which parts of a whole entry the resource owns. This is kept in private state, because an import
//! or a refresh can put other teams' sources into the ordinary state.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_model::Json;
use palisade_plugin::{Context, Private};

use crate::Consul;
use crate::mesh::entry::EntryKey;
use crate::mesh::intentions::SourceId;
use crate::mesh::intentions::change::{grant_of, same_grant};
use crate::mesh::intentions::destination::Destination;

const WRITTEN: &str = "owned";
const ADOPTED: &str = "adopted";
const UNCONFIRMED: &str = "unconfirmed_sources";
const WROTE_SETTINGS: &str = "wrote_settings";

#[derive(Default)]
pub struct Ownership {
    /// The sources that the last apply named. `None` after an import or a switch from upstream.
    written: Option<BTreeSet<SourceId>>,
    /// Until the first apply: the sources that the state had when Palisade first saw it.
    adopted: Option<BTreeSet<SourceId>>,
    /// The sources that an unanswered write may have added.
    unconfirmed: BTreeMap<SourceId, Json>,
    /// The unconfirmed sources that this call has found on the server.
    landed: BTreeMap<SourceId, Json>,
    /// Whether the last apply named `Meta` or `JWT`.
    wrote_settings: Option<bool>,
}

impl Ownership {
    pub fn of_written(wanted: &Destination) -> Self {
        Self {
            written: Some(wanted.sources.keys().cloned().collect()),
            wrote_settings: Some(wanted.has_settings()),
            ..Self::default()
        }
    }

    pub fn load(private: &Private) -> Self {
        let ids = |key| {
            let ids = private.get(key)?.as_array()?.iter();
            Some(ids.filter_map(|id| SourceId::parse(id.as_str()?).ok()).collect())
        };
        let unconfirmed = private.get(UNCONFIRMED).and_then(Json::as_object).into_iter().flatten();
        Self {
            written: ids(WRITTEN),
            adopted: ids(ADOPTED),
            unconfirmed: unconfirmed
                .filter_map(|(id, grant)| Some((SourceId::parse(id).ok()?, grant.clone())))
                .collect(),
            landed: BTreeMap::new(),
            wrote_settings: private.get(WROTE_SETTINGS).and_then(Json::as_bool),
        }
    }

    /// Like [`Self::load`], but first looks for the unconfirmed sources on the server, because an
    /// apply may run without a refresh.
    pub fn confirmed(key: &EntryKey, cx: &mut Context<Consul>) -> Result<Self> {
        let mut ownership = Self::load(cx.private());
        if !ownership.unconfirmed.is_empty() {
            ownership.confirm(&Destination::fetch(cx.client, key)?);
        }
        Ok(ownership)
    }

    pub fn store(&self, private: &mut Private) {
        let ids = |ids: &BTreeSet<SourceId>| ids.iter().map(ToString::to_string).collect::<Json>();
        let unconfirmed =
            self.unconfirmed.iter().map(|(id, grant)| (id.to_string(), grant.clone()));
        let values = [
            (WRITTEN, self.written.as_ref().map(ids)),
            (ADOPTED, self.adopted.as_ref().map(ids)),
            (UNCONFIRMED, (!self.unconfirmed.is_empty()).then(|| unconfirmed.collect())),
            (WROTE_SETTINGS, self.wrote_settings.map(Json::from)),
        ];
        for (key, value) in values {
            match value {
                Some(value) => private.insert(key.into(), value),
                None => private.remove(key),
            };
        }
    }

    pub fn written(&self) -> Option<&BTreeSet<SourceId>> {
        self.written.as_ref()
    }

    /// The sources that a destroy removes. `None` means all that the state has.
    pub fn named(&self) -> Option<&BTreeSet<SourceId>> {
        self.written.as_ref().or(self.adopted.as_ref())
    }

    pub fn landed(&self) -> &BTreeMap<SourceId, Json> {
        &self.landed
    }

    pub fn has_settings(&self) -> bool {
        self.wrote_settings != Some(false)
    }

    pub fn start_empty(&mut self) {
        (self.written, self.wrote_settings) = (Some(BTreeSet::new()), Some(false));
    }

    pub fn may_have_written(&mut self, wanted: &Destination) {
        for (id, source) in &wanted.sources {
            if !self.written.as_ref().is_some_and(|written| written.contains(id)) {
                self.unconfirmed.insert(id.clone(), grant_of(source));
            }
        }
        if wanted.has_settings() {
            self.wrote_settings = Some(true);
        }
    }

    /// Updates the ownership during a refresh. `stored` is what the state held before it.
    pub fn refresh(&mut self, stored: &Destination, live: &Destination) {
        if self.named().is_none() {
            let is_import = stored.is_blank();
            let first_seen = if is_import { live } else { stored };
            self.adopted = Some(first_seen.sources.keys().cloned().collect());
        }
        self.confirm(live);
        // Give up the sources that are gone. If one comes back, another team created it.
        for ids in [&mut self.written, &mut self.adopted].into_iter().flatten() {
            ids.retain(|id| live.sources.contains_key(id));
        }
    }

    /// Takes ownership of the unconfirmed sources that are on the server. One with other content is
    /// someone else's.
    fn confirm(&mut self, live: &Destination) {
        for (id, grant) in std::mem::take(&mut self.unconfirmed) {
            if live.source(&id).is_some_and(|found| same_grant(found, &grant)) {
                self.written.get_or_insert_default().insert(id.clone());
                self.landed.insert(id, grant);
            }
        }
    }
}
