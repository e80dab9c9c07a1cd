//! Calls from sidecars' access logs: in Consul's default format, or with the certificates' names.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use palisade_access::traffic::{Call, Fate, Platform, Source, SourceKind};
use palisade_output::counted;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::names::{Identity, Names};
use super::paths::PathTree;
use super::{for_each_line, moment};

const REFUSALS: [&str; 2] = ["rbac_access_denied", "jwt_authn_access_denied"];
const LONGEST_METHOD: usize = 20;

pub struct LogOptions<'a> {
    /// Whose sidecar wrote the log.
    pub service: Option<&'a str>,
    pub since: Option<Timestamp>,
    pub names: &'a Names,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    start_time: Cow<'a, str>,
    /// The outer `None` means that the line lacks the key, as in Consul's default format.
    #[serde(borrow, default, deserialize_with = "present")]
    caller: Option<Option<Text<'a>>>,
    #[serde(borrow)]
    callee: Option<Text<'a>>,
    #[serde(borrow)]
    forwarded_cert: Option<Text<'a>>,
    #[serde(borrow)]
    method: Option<Text<'a>>,
    #[serde(borrow)]
    path: Option<Text<'a>>,
    #[serde(borrow)]
    response_code_details: Option<Text<'a>>,
    #[serde(borrow)]
    connection_termination_details: Option<Text<'a>>,
    #[serde(borrow)]
    upstream_cluster: Option<Text<'a>>,
    /// Tells an access log from other JSON.
    response_code: Option<IgnoredAny>,
}

/// Serde borrows a `Cow` only where it is a field of its own.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default)]
struct Tally {
    requests: PathTree,
    connections: BTreeMap<Fate, u64>,
}

struct Reader<'a> {
    options: &'a LogOptions<'a>,
    pairs: Vec<([String; 2], Tally)>,
    /// Indexes into `pairs`, by the raw names in a line, so that each pair of names is resolved
    /// only once.
    places: HashMap<String, Option<usize>>,
    key: String,
    source: Source,
    span: Option<(Timestamp, Timestamp)>,
    understood: usize,
    not_understood: usize,
    without_caller: usize,
}

pub fn read_log(name: &str, input: impl BufRead, options: &LogOptions) -> Result<Source> {
    let mut reader = Reader {
        options,
        pairs: Vec::new(),
        places: HashMap::new(),
        key: String::new(),
        source: Source::new(Platform::Consul, SourceKind::Log, name),
        span: None,
        understood: 0,
        not_understood: 0,
        without_caller: 0,
    };
    for_each_line(input, |line| reader.take(line.unwrap_or_default()))?;
    reader.finish()
}

impl Reader<'_> {
    fn take(&mut self, text: &str) -> Result<()> {
        let Some((line, time)) = Line::parse(text) else {
            let is_envoys_own = text.starts_with('[') && text.contains("][");
            self.not_understood += usize::from(!is_envoys_own);
            return Ok(());
        };
        self.understood += 1;
        if self.options.since.is_some_and(|since| time < since) {
            return Ok(());
        }
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));

        let cluster = value(&line.upstream_cluster).unwrap_or_default();
        if let (Some(caller), Some(callee)) = (line.true_caller(), value(&line.callee)) {
            self.take_inbound(&line, caller, callee);
        } else if value(&line.callee).is_some() {
            // The caller presented no certificate and got no further, like the agent's health
            // check. It is not a call.
        } else if cluster == "local_app" {
            self.without_caller += 1;
        } else if cluster.ends_with(".consul") {
            match self.options.service {
                Some(service) => self.take_outbound(&line, service, cluster),
                None if line.caller.is_some() => {}
                None => {
                    bail!("its format names no caller; say whose log it is with --service NAME")
                }
            }
        }
        Ok(())
    }

    fn take_inbound(&mut self, line: &Line, caller: &str, callee: &str) {
        // A mesh gateway's own line. The service behind it logs the call too.
        let Some(callee_identity) = Identity::parse(callee) else { return };
        let names = self.options.names;
        let ends = || names.of_identities(&Identity::parse(caller)?, &callee_identity);
        let Some(place) = self.place([caller, callee], ends) else {
            self.without_caller += 1;
            return;
        };
        let details = [&line.response_code_details, &line.connection_termination_details];
        let is_refusal = |detail: &str| REFUSALS.iter().any(|it| detail.starts_with(it));
        let is_refused = details.into_iter().filter_map(value).any(is_refusal);
        let ([_, callee], tally) = &mut self.pairs[place];
        tally.add(line, if is_refused { Fate::Refused } else { Fate::Passed });
        if !self.source.all_calls_to.contains(callee) {
            self.source.all_calls_to.insert(callee.clone());
        }
    }

    /// Counts a call from the caller's own log. Its result is unknown, because the caller cannot
    /// tell a sidecar's refusal from the application's answer.
    fn take_outbound(&mut self, line: &Line, service: &str, cluster: &str) {
        let names = self.options.names;
        match self.place([service, cluster], || Some([service.into(), names.of_cluster(cluster)?]))
        {
            Some(place) => self.pairs[place].1.add(line, Fate::Unknown),
            None => self.not_understood += 1,
        }
        if self.source.all_calls_from.is_empty() {
            self.source.all_calls_from.insert(service.into());
        }
    }

    fn place(&mut self, said: [&str; 2], ends: impl Fn() -> Option<[String; 2]>) -> Option<usize> {
        self.key.clear();
        self.key.extend([said[0], "\n", said[1]]);
        if let Some(place) = self.places.get(&self.key) {
            return *place;
        }
        let place = ends().map(|ends| {
            self.pairs.push((ends, Tally::default()));
            self.pairs.len() - 1
        });
        self.places.insert(self.key.clone(), place);
        place
    }

    fn finish(self) -> Result<Source> {
        let Self { mut source, understood, not_understood, without_caller, .. } = self;
        ensure!(
            understood > 0 || not_understood == 0,
            "none of its lines is an access log's JSON, with start_time and response_code"
        );
        if let Some((first, last)) = self.span {
            (source.since, source.until) = (Some(moment(first)), Some(moment(last)));
        }
        if not_understood > 0 {
            // Any of them may have been the only call through a grant.
            source.all_calls_to.clear();
            source.all_calls_from.clear();
            source.notes.push(format!("{} not understood.", counted(not_understood, "line")));
        }
        if without_caller > 0 {
            source.all_calls_to.clear();
            let calls = counted(without_caller, "incoming call");
            source.notes.push(format!("Left out, since the log names no caller: {calls}."));
        }
        for ([from, to], tally) in self.pairs {
            let call = |result, count| Call { result, count, ..Call::between(&from, &to) };
            source
                .calls
                .extend(tally.connections.into_iter().map(|(fate, count)| call(fate, count)));
            for (method, path, fate, count) in tally.requests.into_requests() {
                source.calls.push(Call {
                    method: Some(method),
                    path: Some(path),
                    ..call(fate, count)
                });
            }
        }
        source.calls.sort();
        Ok(source)
    }
}

impl<'a> Line<'a> {
    /// Skips any text before the JSON, such as a container runtime's prefix.
    fn parse(text: &'a str) -> Option<(Self, Timestamp)> {
        let line: Self = serde_json::from_str(text.get(text.find('{')?..)?).ok()?;
        let time = line.start_time.parse().ok()?;
        let is_access_log = line.response_code.is_some()
            || line.caller.is_some()
            || line.upstream_cluster.is_some();
        is_access_log.then_some((line, time))
    }

    /// The caller's identity. A request from a peer arrives through a mesh gateway, which puts the
    /// real caller first in the forwarded certificate header. That header is trusted only from a
    /// gateway.
    fn true_caller(&self) -> Option<&str> {
        let caller = value(self.caller.as_ref()?)?;
        if Identity::parse(caller).is_some() || !caller.contains("/gateway/mesh/") {
            return Some(caller);
        }
        let forwarded = value(&self.forwarded_cert).and_then(|it| it.split_once(";URI="));
        Some(forwarded.and_then(|(_, rest)| rest.split([';', ',']).next()).unwrap_or(caller))
    }
}

impl Tally {
    fn add(&mut self, line: &Line, fate: Fate) {
        let is_method =
            |it: &str| it.len() <= LONGEST_METHOD && it.bytes().all(|it| it.is_ascii_uppercase());
        match (value(&line.method), value(&line.path)) {
            (Some(method), Some(path)) if is_method(method) && path.starts_with('/') => {
                self.requests.add(method, path, fate);
            }
            _ => *self.connections.entry(fate).or_default() += 1,
        }
    }
}

/// Older releases of Envoy write a dash for null.
fn value<'a>(field: &'a Option<Text>) -> Option<&'a str> {
    field.as_ref().map(|it| it.0.as_ref()).filter(|it: &&str| !matches!(*it, "" | "-"))
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}
