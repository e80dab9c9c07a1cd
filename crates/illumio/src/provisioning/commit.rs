//! Making our own drafts active, and nobody else's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use palisade_model::Json;
use serde_json::json;

use super::claims::{Change, Claims, changes, describe};
use crate::client::PAGE;
use crate::fields::{items, text};
use crate::{Client, href};

/// Drafts that are ours, closed under their dependencies, and never none.
pub struct Subset(BTreeSet<String>);

/// What a provisioning made.
pub struct PolicyVersion {
    pub href: String,
    /// The href of the user whose key made it.
    pub author: String,
}

/// A pending object, with all that provisioning it would change.
pub struct Pending {
    pub description: String,
    pub changes: Vec<Change>,
}

/// Those of `units` that are pending, by href.
pub fn pending(pce: &Client, units: &BTreeSet<String>) -> Result<BTreeMap<String, Pending>> {
    if units.is_empty() {
        return Ok(BTreeMap::new());
    }
    let list = pce
        .fetch(&pce.path("sec_policy/pending"))?
        .context("the PCE does not list pending changes")?;
    let listed: BTreeSet<_> = members(&list).map(|row| text(&row["href"])).collect();
    // A list that may have been cut cannot rule anything out.
    let candidates: Vec<_> = units
        .iter()
        .filter(|unit| listed.len() >= PAGE || listed.contains(unit.as_str()))
        .cloned()
        .collect();
    let mut drafts = pce.fetch_all(&candidates)?;
    drafts.retain(|_, draft| draft["update_type"].is_string());
    let provisioned = drafts.iter().filter(|(_, draft)| draft["update_type"] != "create");
    let actives =
        pce.fetch_all(&provisioned.map(|(unit, _)| href::active(unit)).collect::<Vec<_>>())?;
    let pending = drafts.into_iter().map(|(unit, draft)| {
        let changes = changes(&draft, actives.get(&href::active(&unit)).unwrap_or(&Json::Null));
        (unit, Pending { description: describe(&draft), changes })
    });
    Ok(pending.collect())
}

impl Subset {
    /// The pending ones among `units`, with what they need. Fails if any of that is not claimed.
    pub fn gather(pce: &Client, units: &BTreeSet<String>, claims: &Claims) -> Result<Option<Self>> {
        let mut found = pending(pce, units)?;
        // Someone else's edit is left alone where nothing of ours waits together with it.
        found.retain(|_, unit| {
            unit.changes.is_empty()
                || unit.changes.iter().any(|it| claims.mentions(&it.href) || claims.cover(it))
        });
        let mut subset = Self(BTreeSet::new());
        while !found.is_empty() {
            require_ours(&found, claims)?;
            subset.0.extend(found.into_keys());
            found = pending(pce, &subset.missing_dependencies(pce)?)?;
        }
        Ok(Some(subset).filter(|subset| !subset.0.is_empty()))
    }

    pub fn hrefs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn commit(&self, pce: &Client, note: &str) -> Result<PolicyVersion> {
        let body = json!({"update_description": note, "change_subset": self.body()});
        let history = pce.path("sec_policy");
        let landed = || {
            if !pending(pce, &self.0)?.is_empty() {
                return Ok(None);
            }
            let ours = pce
                .first_page(&history, &[])?
                .into_iter()
                .filter(|it| it["commit_message"] == note);
            Ok(Some(ours.max_by_key(|it| it["version"].as_u64()).unwrap_or_default()))
        };
        let version =
            pce.post(&history, &body, &landed).context("the drafts were not provisioned")?;
        Ok(PolicyVersion {
            href: text(&version["href"]).to_owned(),
            author: text(&version["created_by"]["href"]).to_owned(),
        })
    }

    fn body(&self) -> Json {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for href in self.hrefs() {
            kinds
                .entry(href::subset_key(href).unwrap_or_default())
                .or_default()
                .push(json!({"href": href}));
        }
        json!(kinds)
    }

    fn missing_dependencies(&self, pce: &Client) -> Result<BTreeSet<String>> {
        let question = json!({"operation": "commit", "change_subset": self.body()});
        let answer = pce.ask(&pce.path("sec_policy/draft/dependencies"), &question)?;
        let needed = items(&answer).iter().flat_map(|row| members(&row["dependency"]));
        Ok(needed
            .map(|object| href::draft(text(&object["href"])))
            .filter(|href| !self.0.contains(href))
            .collect())
    }
}

/// The objects under each kind's key, where there may be a list or just one.
fn members(by_kind: &Json) -> impl Iterator<Item = &Json> {
    let kinds = by_kind.as_object().into_iter().flat_map(|kinds| kinds.values());
    kinds.flat_map(|kind| if kind.is_object() { std::slice::from_ref(kind) } else { items(kind) })
}

fn require_ours(found: &BTreeMap<String, Pending>, claims: &Claims) -> Result<()> {
    let ours = claims.units();
    let mut foreign = Vec::new();
    for (href, unit) in found {
        foreign.extend(
            unit.changes
                .iter()
                .filter(|change| !claims.cover(change))
                .map(|change| change.description.as_str()),
        );
        if unit.changes.is_empty() && !ours.contains(href) {
            foreign.push(&unit.description);
        }
    }
    if foreign.is_empty() {
        return Ok(());
    }
    bail!(
        "nothing was provisioned, because that would also provision drafts that are not known to be Terraform's:\n\n  {}\n\n\
         Have their author provision or revert them, then run this again. If Terraform wrote one in an earlier run, \
         add its resource to the `depends_on` of `illumio-core_provisioning`.",
        foreign.join("\n  ")
    )
}
