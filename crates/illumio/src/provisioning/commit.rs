//! Making our own drafts active, and nobody else's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use palisade_model::Json;
use serde_json::json;

use super::claims::{Claims, DraftChange, changes, describe};
use crate::client::PAGE;
use crate::fields::{Pending, items};
use crate::row::Row;
use crate::{Client, Href};

/// One or more drafts of ours, with all the drafts that they depend on.
pub struct Subset(BTreeSet<Href>);

/// The policy version that a provisioning made.
pub struct Commit {
    pub href: Href,
    /// The href of the user whose key made it.
    pub author: Href,
}

/// A pending object, with all that provisioning it would change.
pub struct PendingUnit {
    pub description: String,
    pub changes: Vec<DraftChange>,
}

/// Those of `units` that are pending, by href.
pub fn pending_units(pce: &Client, units: &BTreeSet<Href>) -> Result<BTreeMap<Href, PendingUnit>> {
    if units.is_empty() {
        return Ok(BTreeMap::new());
    }
    let list = pce
        .fetch(&pce.path("sec_policy/pending"))?
        .context("the PCE does not list pending changes")?;
    let listed: BTreeSet<_> = members(&list).map(Row::href).collect();
    // If the list fills a page it may have been cut short, so every unit has to be checked.
    let candidates: Vec<_> = units
        .iter()
        .filter(|unit| listed.len() >= PAGE || listed.contains(*unit))
        .cloned()
        .collect();
    let mut drafts = pce.fetch_all(&candidates)?;
    drafts.retain(|_, draft| draft.pending().is_some());
    let provisioned = drafts.iter().filter(|(_, draft)| draft.pending() != Some(Pending::Create));
    let actives = pce.fetch_all(&provisioned.map(|(unit, _)| unit.active()).collect::<Vec<_>>())?;
    let pending = drafts.into_iter().map(|(unit, draft)| {
        let changes = changes(&draft, actives.get(&unit.active()).unwrap_or(&Json::Null));
        (unit, PendingUnit { description: describe(&draft), changes })
    });
    Ok(pending.collect())
}

impl Subset {
    /// The pending ones among `units`, with the drafts that they depend on. Fails if `claims` do
    /// not cover all of those.
    pub fn gather(pce: &Client, units: &BTreeSet<Href>, claims: &Claims) -> Result<Option<Self>> {
        let mut found = pending_units(pce, units)?;
        // Skip a unit in which only other people have changed something.
        found.retain(|_, unit| {
            unit.changes.is_empty()
                || unit.changes.iter().any(|it| claims.mentions(&it.href) || claims.cover(it))
        });
        let mut subset = Self(BTreeSet::new());
        while !found.is_empty() {
            require_ours(&found, claims)?;
            subset.0.extend(found.into_keys());
            found = pending_units(pce, &subset.missing_dependencies(pce)?)?;
        }
        Ok(Some(subset).filter(|subset| !subset.0.is_empty()))
    }

    pub fn hrefs(&self) -> impl Iterator<Item = &Href> {
        self.0.iter()
    }

    pub fn commit(&self, pce: &Client, note: &str) -> Result<Commit> {
        let body = json!({"update_description": note, "change_subset": self.body()});
        let history = pce.path("sec_policy");
        // If the answer is lost, the request succeeded once none of the drafts is pending.
        let landed = || {
            if !pending_units(pce, &self.0)?.is_empty() {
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
        Ok(Commit { href: version.href(), author: version["created_by"].href() })
    }

    fn body(&self) -> Json {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for href in self.hrefs() {
            kinds
                .entry(href.subset_key().unwrap_or_default())
                .or_default()
                .push(json!({"href": href}));
        }
        json!(kinds)
    }

    fn missing_dependencies(&self, pce: &Client) -> Result<BTreeSet<Href>> {
        let question = json!({"operation": "commit", "change_subset": self.body()});
        let answer = pce.ask(&pce.path("sec_policy/draft/dependencies"), &question)?;
        let needed = items(&answer).iter().flat_map(|row| members(&row["dependency"]));
        Ok(needed
            .map(|object| object.href().draft())
            .filter(|href| !self.0.contains(href))
            .collect())
    }
}

/// The objects under each kind's key, where there may be a list or just one.
fn members(by_kind: &Json) -> impl Iterator<Item = &Json> {
    let kinds = by_kind.as_object().into_iter().flat_map(|kinds| kinds.values());
    kinds.flat_map(|kind| if kind.is_object() { std::slice::from_ref(kind) } else { items(kind) })
}

fn require_ours(found: &BTreeMap<Href, PendingUnit>, claims: &Claims) -> Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provisioning::claims::Claim;

    #[test]
    fn a_unit_is_refused_until_each_of_its_changes_is_claimed() {
        let draft = json!({"href": "/orgs/1/sec_policy/draft/ip_lists/1", "update_type": "delete"});
        let unit = PendingUnit { description: describe(&draft), changes: changes(&draft, &draft) };
        let (found, mut claims) = (BTreeMap::from([(draft.href(), unit)]), Claims::default());
        claims.add(&draft.href(), Claim::Content("an earlier edit".into()));
        let refusal = require_ours(&found, &claims).unwrap_err().to_string();
        assert!(refusal.contains("ip_lists/1 (delete;"), "{refusal}");
        claims.add(&draft.href(), Claim::Deleted);
        assert!(require_ours(&found, &claims).is_ok());
    }

    #[test]
    fn a_subset_lists_its_drafts_by_kind() {
        let [list, service] =
            ["ip_lists/1", "services/2"].map(|it| format!("/orgs/1/sec_policy/draft/{it}"));
        let subset = Subset([list.as_str().into(), service.as_str().into()].into());
        let expected = json!({"ip_lists": [{"href": list}], "services": [{"href": service}]});
        assert_eq!(subset.body(), expected);
    }
}
