//! Hosts that stay paired when their resources are destroyed. Each is left as it is, unless the run
//! goes on to destroy its labels or the policy.

use anyhow::Result;
use palisade_model::{Choice, Json};
use serde_json::json;

use crate::fields::{EnforcementMode, items, text};
use crate::row::Row;
use crate::{Client, Href};

pub(crate) struct KeptHost {
    pub href: Href,
    /// The mode that it had before, if it was Terraform that put it in full enforcement.
    pub mode_before_full: Option<EnforcementMode>,
}

#[derive(Default)]
pub(crate) struct KeptHosts {
    hosts: Vec<KeptHost>,
    is_policy_going: bool,
}

impl KeptHosts {
    pub fn add(&mut self, pce: &Client, mut host: KeptHost) -> Result<()> {
        if self.is_policy_going {
            host.restore_mode(pce)?;
        }
        self.hosts.push(host);
        Ok(())
    }

    /// Call before the policy is destroyed. A kept host that stayed in full enforcement would be
    /// cut off.
    pub fn restore_modes(&mut self, pce: &Client) -> Result<()> {
        self.is_policy_going = true;
        for host in &mut self.hosts {
            host.restore_mode(pce)?;
        }
        Ok(())
    }

    /// Takes a label off the kept hosts. Returns whether any had it.
    pub fn remove_label(&mut self, pce: &Client, label: &Href) -> Result<bool> {
        let hrefs: Vec<_> = self.hosts.iter().map(|host| host.href.clone()).collect();
        let workloads = pce.fetch_all(&hrefs)?;
        let mut was_held = false;
        for host in &mut self.hosts {
            let Some(workload) = workloads.get(&host.href) else { continue };
            let held = items(&workload["labels"]);
            let rest = held.iter().map(Row::href).filter(|href| href != label);
            let rest: Vec<_> = rest.map(|href| json!({"href": href})).collect();
            if rest.len() < held.len() {
                host.restore_mode(pce)?;
                pce.put(&host.href, &json!({"labels": rest}))?;
                was_held = true;
            }
        }
        Ok(was_held)
    }
}

impl KeptHost {
    fn restore_mode(&mut self, pce: &Client) -> Result<()> {
        let is_in_full = |workload: Json| {
            EnforcementMode::from_word(text(&workload["enforcement_mode"])) == EnforcementMode::Full
        };
        if let Some(mode) = &self.mode_before_full
            && pce.fetch(&self.href)?.is_some_and(is_in_full)
        {
            pce.put(&self.href, &json!({"enforcement_mode": mode.word()}))?;
        }
        self.mode_before_full = None;
        Ok(())
    }
}
