//! Hosts that stay paired when their resources are destroyed. Each is left as it is, unless the run
//! goes on to destroy its labels or the policy.

use anyhow::Result;
use palisade_model::Json;
use serde_json::json;

use crate::Client;
use crate::fields::{FULL, items};

pub(crate) struct KeptHost {
    pub href: String,
    /// Set if Terraform put it in full enforcement.
    pub mode_before_full: Option<Json>,
}

#[derive(Default)]
pub(crate) struct KeptHosts {
    hosts: Vec<KeptHost>,
    is_policy_going: bool,
}

impl Client {
    pub(crate) fn keep_host(&self, mut host: KeptHost) -> Result<()> {
        let mut kept = self.kept_hosts.lock();
        if kept.is_policy_going {
            self.restore_mode(&mut host)?;
        }
        kept.hosts.push(host);
        Ok(())
    }

    /// Call before the policy is taken down, so that no kept host is cut off by that.
    pub(crate) fn restore_kept_hosts(&self) -> Result<()> {
        let mut kept = self.kept_hosts.lock();
        kept.is_policy_going = true;
        for host in &mut kept.hosts {
            self.restore_mode(host)?;
        }
        Ok(())
    }

    /// Takes a label off the kept hosts. Returns whether any had it.
    pub(crate) fn unlabel_kept_hosts(&self, label: &str) -> Result<bool> {
        let mut kept = self.kept_hosts.lock();
        let hrefs: Vec<_> = kept.hosts.iter().map(|host| host.href.clone()).collect();
        let workloads = self.fetch_all(&hrefs)?;
        let mut was_held = false;
        for host in &mut kept.hosts {
            let Some(workload) = workloads.get(&host.href) else { continue };
            let held = items(&workload["labels"]);
            let rest = held.iter().filter(|it| it["href"] != label);
            let rest: Vec<_> = rest.map(|it| json!({"href": it["href"]})).collect();
            if rest.len() < held.len() {
                self.restore_mode(host)?;
                self.put(&host.href, &json!({"labels": rest}))?;
                was_held = true;
            }
        }
        Ok(was_held)
    }

    fn restore_mode(&self, host: &mut KeptHost) -> Result<()> {
        if let Some(mode) = &host.mode_before_full
            && self.fetch(&host.href)?.is_some_and(|it| it["enforcement_mode"] == FULL)
        {
            self.put(&host.href, &json!({"enforcement_mode": mode}))?;
        }
        host.mode_before_full = None;
        Ok(())
    }
}
