//! Config entries and intentions that only a secondary holds.
//!
//! Replication deletes from a secondary whatever the primary lacks. So after the primary has lost
//! its data, restoring the replication token would destroy the only copy of the mesh.

mod copy;
mod inventory;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
pub use copy::copy;
use inventory::{Content, Inventory, Name};
use palisade_consul::parallel;

use crate::live::{Live, LiveReader, Secondary};

/// A working secondary follows a deletion in less time than this.
const LAG: Duration = Duration::from_secs(3);

/// What to do with what only a secondary holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Rescue {
    #[default]
    Undecided,
    Copy,
    Discard,
}

#[derive(Default)]
pub struct Stranded {
    /// Each object, with its copy in every secondary that holds it.
    objects: BTreeMap<Name, Vec<(String, Content)>>,
    /// The secondaries that are not replicating and whose mesh could not be read, with the cause.
    pub unread: Vec<(String, String)>,
}

impl Stranded {
    pub fn find(reader: &LiveReader, live: &Live) -> Result<Self> {
        let found = Self::compare(reader, live)?;
        let holders: Vec<_> = found.objects.values().flatten().map(|(name, _)| name).collect();
        if !live.secondaries.iter().any(|it| it.is_replicating && holders.contains(&&it.name)) {
            return Ok(found);
        }
        let primary = reader.cluster.route(&reader.cluster.primary)?;
        primary.consul.http.pause(LAG, "to see whether a secondary is only behind")?;
        Self::compare(reader, live)
    }

    fn compare(reader: &LiveReader, live: &Live) -> Result<Self> {
        let read = |name: &str| -> Result<Inventory> {
            let mut failure = None;
            for route in reader.cluster.routes_into(name, reader.desired)? {
                match Inventory::read(route, live.primary.is_enterprise) {
                    Ok(inventory) => return Ok(inventory),
                    Err(error) => _ = failure.get_or_insert(error),
                }
            }
            Err(failure.context("there is no token for it")?)
        };
        let of_secondary = |secondary: &Secondary| {
            anyhow::ensure!(secondary.is_reachable, "it cannot be reached");
            read(&secondary.name)
        };
        // Read the secondaries first. Anything that is written meanwhile is then in the primary's
        // list too.
        let copies = parallel::map(&live.secondaries, |it| Ok(of_secondary(it)))?;
        let has_any = copies.iter().flatten().any(|it| !it.0.is_empty());
        let original = if has_any { read(&live.primary.name) } else { Ok(Inventory::default()) };

        let mut stranded = Self::default();
        for (secondary, copy) in live.secondaries.iter().zip(copies) {
            let cause = match (copy, &original) {
                (Ok(copy), Ok(original)) => {
                    for (name, content) in
                        copy.0.into_iter().filter(|(name, _)| !original.0.contains_key(name))
                    {
                        stranded
                            .objects
                            .entry(name)
                            .or_default()
                            .push((secondary.name.clone(), content));
                    }
                    continue;
                }
                (Err(error), _) => format!("{error:#}"),
                (_, Err(error)) => format!("in the primary, {error:#}"),
            };
            if !secondary.is_replicating {
                stranded.unread.push((secondary.name.clone(), cause));
            }
        }
        Ok(stranded)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Such as `intention web => db, in dc2`.
    pub fn titles(&self) -> Vec<String> {
        let title = |(name, copies): (&Name, &Vec<(String, Content)>)| {
            let holders: Vec<_> =
                copies.iter().map(|(datacenter, _)| datacenter.as_str()).collect();
            format!("{name}, in {}", holders.join(", "))
        };
        self.objects.iter().map(title).collect()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.objects.keys().all(|name| other.objects.contains_key(name))
    }
}
