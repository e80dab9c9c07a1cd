//! Writing to the primary what only a secondary holds. Nothing that the primary has is replaced.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use palisade_consul::acl::{Route, set_member};
use palisade_consul::mesh::entry::INTENTIONS;
use palisade_consul::{Refusal, Says};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, text_of};
use serde_json::json;

use super::Stranded;
use super::inventory::{Content, Name, writable_source};

/// One write. The sources of an entry go together, so that no allow is there without its denies.
enum Write<'a> {
    Entry(&'a Json),
    Sources { entry: &'a Json, sources: Vec<Json> },
    Legacy(&'a Json),
}

pub fn copy(stranded: &Stranded, primary: Route) -> Result<()> {
    let mut pending = writes(stranded)?;
    // Consul refuses an entry until those that it depends on exist, so retry the failures for as
    // long as a round makes progress.
    while !pending.is_empty() {
        let (count, mut failures) = (pending.len(), Vec::new());
        pending.retain(|(name, write)| match write.send(primary) {
            Ok(()) => false,
            Err(error) => {
                failures.push(format!("{name}: {error:#}"));
                true
            }
        });
        ensure!(
            pending.len() < count,
            "not everything could be copied to the primary, so replication was not restarted\n{}",
            failures.join("\n")
        );
    }
    Ok(())
}

fn writes(stranded: &Stranded) -> Result<Vec<(&Name, Write<'_>)>> {
    let (mut writes, mut entries) = (Vec::new(), BTreeMap::new());
    for (name, copies) in &stranded.objects {
        let Some((first, content)) = copies.first() else { continue };
        if let Some((other, _)) = copies.iter().find(|(_, it)| it != content) {
            bail!(
                "{first} and {other} differ in {name}. Write the right one to the primary, then apply again"
            );
        }
        match content {
            Content::Entry(entry) => writes.push((name, Write::Entry(entry))),
            Content::Legacy(record) => writes.push((name, Write::Legacy(record))),
            Content::Source { entry, source } => {
                entries
                    .entry(&name.entry)
                    .or_insert((name, entry, Vec::new()))
                    .2
                    .push(source.clone());
            }
        }
    }
    writes.extend(
        entries
            .into_values()
            .map(|(name, entry, sources)| (name, Write::Sources { entry, sources })),
    );
    writes.sort_by_key(|(_, write)| write.rank());
    Ok(writes)
}

impl Write<'_> {
    /// The order of writes: the `-defaults` entries, which set protocols, come first, and denies
    /// come before allows.
    fn rank(&self) -> u8 {
        match self {
            Self::Entry(entry) if text_of(entry, "Kind").ends_with("-defaults") => 0,
            Self::Entry(_) => 1,
            Self::Legacy(record) if record["Action"] == "deny" => 2,
            Self::Sources { entry, .. } if entry["Name"] != "*" => 3,
            Self::Sources { .. } | Self::Legacy(_) => 4,
        }
    }

    fn send(&self, primary: Route) -> Result<()> {
        match self {
            Self::Entry(entry) => put(primary, entry, 0),
            Self::Sources { entry, sources } => add_sources(primary, entry, sources),
            Self::Legacy(record) => {
                let create =
                    primary.request(Method::POST, "/v1/connect/intentions").without_query("ns");
                match create.json(record).proven_by(Proof::Member("ID")).send() {
                    Err(error) if error.says(Refusal::DuplicateIntention) => Ok(()),
                    Err(error) if error.says(Refusal::LegacyIntentionsClosed) => {
                        let mut entry =
                            json!({"Kind": INTENTIONS, "Name": record["DestinationName"]});
                        let mut source = json!({"Name": record["SourceName"], "Action": record["Action"], "Description": record["Description"]});
                        for (object, key) in
                            [(&mut entry, "DestinationNS"), (&mut source, "SourceNS")]
                        {
                            if !text_of(record, key).is_empty() {
                                set_member(object, "Namespace", record[key].clone());
                            }
                        }
                        add_sources(primary, &entry, &[source])
                    }
                    outcome => Ok(outcome.map(drop)?),
                }
            }
        }
    }
}

fn add_sources(primary: Route, entry: &Json, sources: &[Json]) -> Result<()> {
    let read = primary.get("/v1/config").segment(INTENTIONS).segment(text_of(entry, "Name"));
    let mut merged = match placed(read, entry).find::<Json>()? {
        Some(held) => {
            let keeps_jwt = entry["JWT"].is_null() || entry["JWT"] == held["JWT"];
            ensure!(
                keeps_jwt,
                "the primary's entry does not ask for the same JWT; add the intention by hand"
            );
            held
        }
        None => entry.clone(),
    };
    let index = merged["ModifyIndex"].as_u64().unwrap_or(0);
    let held = merged["Sources"].as_array().into_iter().flatten().map(writable_source);
    let all: Json = held.chain(sources.iter().cloned()).collect();
    set_member(&mut merged, "Sources", all);
    put(primary, &merged, index)
}

fn put(primary: Route, entry: &Json, index: u64) -> Result<()> {
    let request = placed(primary.put("/v1/config"), entry).json(entry).query("cas", index);
    let is_written: bool = request.at_most_once().proven_by(Proof::Boolean).fetch()?;
    ensure!(is_written, "someone wrote it to the primary meanwhile; apply again");
    Ok(())
}

fn placed<'a>(request: Request<'a>, entry: &Json) -> Request<'a> {
    request
        .query_if_set("ns", text_of(entry, "Namespace"))
        .query_if_set("partition", text_of(entry, "Partition"))
}
