//! The traffic file. `docs/guides/default-deny.md` describes it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use palisade_output::counted;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    version: u32,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub system: Platform,
    pub kind: SourceKind,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The callers for which this source records every call.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub all_calls_from: BTreeSet<String>,
    /// The callees for which this source records every call.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub all_calls_to: BTreeSet<String>,
    /// Some calls are missing from it, so it cannot prove a grant unused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    Consul,
    Illumio,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// The upstreams that services declare. These are not observed calls.
    Declared,
    /// An access log. It misses a connection that stays open.
    Log,
    Metrics,
    Flows,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub from: String,
    pub to: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icmp_type: Option<u8>,
    /// The name by which the caller found the address in `to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub non_corporate: bool,
    #[serde(default)]
    pub result: Fate,
    #[serde(default = "once")]
    pub count: u64,
}

/// What the policy of the time did with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Passed,
    Refused,
    #[default]
    Unknown,
}

fn once() -> u64 {
    1
}

impl Evidence {
    pub fn new(sources: Vec<Source>) -> Self {
        Self { version: VERSION, sources }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut evidence: Self = serde_json::from_str(text)?;
        ensure!(
            evidence.version == VERSION,
            "it has version {}, and this Palisade reads version {VERSION}",
            evidence.version
        );
        for Source { system, name, calls, .. } in &mut evidence.sources {
            for (number, call) in (1_usize..).zip(calls) {
                call.tidy();
                call.check(*system).with_context(|| format!("call {number} of {name:?}"))?;
            }
        }
        Ok(evidence)
    }

    /// Adds the sources of `other`, skipping any that this already has.
    pub fn merge(&mut self, other: Self) {
        for source in other.sources {
            if !self.sources.contains(&source) {
                self.sources.push(source);
            }
        }
    }

    pub fn sources_of(&self, platform: Platform) -> Vec<&Source> {
        self.sources.iter().filter(|it| it.system == platform).collect()
    }
}

impl Source {
    pub fn new(system: Platform, kind: SourceKind, name: impl Into<String>) -> Self {
        Self {
            system,
            kind,
            name: name.into(),
            since: None,
            until: None,
            all_calls_from: BTreeSet::new(),
            all_calls_to: BTreeSet::new(),
            cut: false,
            notes: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// Its name and its time span.
    pub fn title(&self) -> String {
        let span = match (&self.since, &self.until) {
            _ if self.kind == SourceKind::Declared => "declared, not seen".to_owned(),
            (Some(since), Some(until)) => format!("{since} to {until}"),
            (Some(since), None) => format!("since {since}"),
            (None, Some(until)) => format!("until {until}"),
            (None, None) => "time span not known".to_owned(),
        };
        format!("{} ({span})", self.name)
    }

    pub fn summary(&self) -> String {
        let pairs: BTreeSet<_> = self.calls.iter().map(|it| (&it.from, &it.to)).collect();
        let mut sentences = vec![format!("{}: {}.", self.title(), counted(pairs.len(), "pair"))];
        if self.cut {
            sentences.push("It is cut: some calls are missing.".into());
        }
        sentences.extend(self.notes.iter().cloned());
        sentences.join(" ")
    }
}

impl Call {
    pub fn between(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.into(), count: 1, ..Self::default() }
    }

    /// What was asked for, in words.
    pub fn request(&self) -> String {
        let service = self.protocol.as_ref().map(|protocol| match (self.port, self.icmp_type) {
            (Some(port), _) => format!("{port}/{protocol}"),
            (None, Some(icmp_type)) => format!("{protocol} type {icmp_type}"),
            (None, None) => protocol.clone(),
        });
        let words = [self.method.as_deref(), self.path.as_deref(), service.as_deref()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn tidy(&mut self) {
        if let Some(path) = &mut self.path {
            path.truncate(path.find(['?', '#']).unwrap_or(path.len()));
        }
        if let Some(method) = &mut self.method {
            method.make_ascii_uppercase();
        }
        if let Some(protocol) = &mut self.protocol {
            protocol.make_ascii_lowercase();
        }
    }

    fn check(&self, platform: Platform) -> Result<()> {
        for name in [&self.from, &self.to] {
            ensure!(
                !name.is_empty() && !name.contains('*') && name.trim() == name,
                "{name:?} is not the name of one party"
            );
        }
        if platform == Platform::Consul {
            let has_flow = self.protocol.is_some() || self.port.is_some();
            ensure!(!has_flow, "intentions know no `protocol` or `port`; leave them out");
            let is_rooted = self.path.as_ref().is_none_or(|it| it.starts_with('/'));
            ensure!(is_rooted, "a `path` starts with /");
            return Ok(());
        }
        let has_request = self.method.is_some() || self.path.is_some();
        ensure!(!has_request, "Illumio knows no `method` or `path`; leave them out");
        match self.protocol.as_deref().context("it needs a `protocol`, such as \"tcp\"")? {
            "tcp" | "udp" | "6" | "17" => ensure!(self.port.is_some(), "it needs a `port`"),
            "icmp" | "icmpv6" => {}
            other => ensure!(
                other.parse::<u8>().is_ok(),
                "a `protocol` is tcp, udp, icmp, icmpv6, or a number from 0 to 255"
            ),
        }
        Ok(())
    }
}
