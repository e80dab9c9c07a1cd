//! Collects who called whom from the PCE's traffic queries.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use palisade_access::traffic::{Call, Fate, Platform, Source, SourceKind};
use palisade_model::Json;
use palisade_output::counted;
use serde::Deserialize;
use serde_json::json;

use crate::Client;

/// The most that a PCE gives for one query.
pub const MAX_ROWS: u32 = 200_000;
/// A PCE's row limit is taken to be at least this. A smaller result that lacks some matches was cut by the API
/// key's scope, and a shorter time span would not help.
const LOWEST_ROW_LIMIT: u64 = 10_000;
const MAX_QUERIES: usize = 128;
const SHORTEST_SPAN: SignedDuration = SignedDuration::from_mins(30);

#[derive(Deserialize)]
struct Row {
    src: End,
    dst: End,
    service: Service,
    num_connections: Option<u64>,
    policy_decision: Option<Decision>,
    flow_direction: Option<String>,
    timestamp_range: Option<Detected>,
    icmp_type: Option<u8>,
    network: Option<Network>,
}

#[derive(Deserialize)]
struct End {
    ip: Option<String>,
    workload: Option<Workload>,
    fqdn_name: Option<String>,
}

#[derive(Deserialize)]
struct Workload {
    href: String,
}

#[derive(Deserialize)]
struct Service {
    port: Option<u16>,
    proto: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Allowed,
    PotentiallyBlocked,
    Blocked,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Detected {
    first_detected: String,
    last_detected: String,
}

#[derive(Deserialize)]
struct Network {
    name: Option<String>,
}

/// What the VENs at the two ends reported of one flow.
#[derive(Default)]
struct Reports {
    by_caller: BTreeMap<Fate, u64>,
    by_callee: BTreeMap<Fate, u64>,
}

#[derive(Default)]
struct Flows {
    reports: BTreeMap<Call, Reports>,
    span: Option<(Timestamp, Timestamp)>,
    not_understood: usize,
}

/// Reads the flows since `since`. A query that hits the row limit is split into two halves of its
/// time span.
pub fn read_flows(pce: &Client, since: Timestamp, max_rows: u32) -> Result<Source> {
    let name = format!("the flows of {}", pce.address());
    let mut source = Source::new(Platform::Illumio, SourceKind::Flows, name);
    let (mut flows, now) = (Flows::default(), Timestamp::now());
    let (mut waiting, mut queries, mut cut_spans) = (VecDeque::from([(since, now)]), 1, 0);
    while let Some((start, end)) = waiting.pop_front() {
        let query = pce.query_traffic(&parameters(start, end, max_rows))?;
        let given = query.flows_count.unwrap_or(0);
        let is_short =
            query.matches_count.is_some_and(|it| it > given) && query.flows_count.is_some();
        let is_at_limit = given >= max_rows.into() || (is_short && given >= LOWEST_ROW_LIMIT);
        let half = end.duration_since(start) / 2;
        if is_at_limit && half >= SHORTEST_SPAN && queries + 2 <= MAX_QUERIES {
            let middle = start.checked_add(half)?;
            waiting.extend([(start, middle), (middle, end)]);
            queries += 2;
        } else {
            let rows: Vec<Row> = pce.download_traffic(&query)?;
            let count = rows.len() as u64;
            let is_cut =
                count >= max_rows.into() || query.matches_count.is_some_and(|it| it > count);
            cut_spans += usize::from(is_cut || query.lacks_a_region());
            for row in rows {
                flows.add(&row);
            }
        }
        pce.discard_traffic(&query);
    }

    if cut_spans > 0 {
        source.cut = true;
        source.notes.push(format!(
            "For {}, the PCE gave fewer flows than it has: its row limit was met, the key's scope hides some, or a region did not answer.",
            counted(cut_spans, "time span")
        ));
    }
    if flows.not_understood > 0 {
        source.notes.push(format!("{} not understood.", counted(flows.not_understood, "row")));
    }
    // The PCE prunes old flows, so report the time span that the flows cover, and not the one asked
    // for.
    if let Some((first, last)) = flows.span {
        (source.since, source.until) = (Some(moment(first.max(since))), Some(moment(last)));
    }
    for (call, Reports { by_caller, by_callee }) in flows.reports {
        // Prefer the callee's report: its VEN may have refused what the caller's let out.
        let counts = if by_callee.is_empty() { by_caller } else { by_callee };
        source.calls.extend(counts.into_iter().map(|(result, count)| Call {
            result,
            count,
            ..call.clone()
        }));
    }
    Ok(source)
}

fn parameters(start: Timestamp, end: Timestamp, max_rows: u32) -> Json {
    json!({
        "query_name": "palisade",
        "start_date": moment(start),
        "end_date": moment(end),
        "sources": {"include": [[]], "exclude": []},
        "destinations": {"include": [[]], "exclude": []},
        "services": {"include": [], "exclude": []},
        "policy_decisions": ["allowed", "potentially_blocked", "blocked", "unknown"],
        "max_results": max_rows,
    })
}

fn moment(time: Timestamp) -> String {
    format!("{time:.0}")
}

impl Flows {
    fn add(&mut self, row: &Row) {
        let Some(call) = row.call() else {
            self.not_understood += 1;
            return;
        };
        let reports = self.reports.entry(call).or_default();
        let is_outbound = row.flow_direction.as_deref() == Some("outbound");
        let counts = if is_outbound { &mut reports.by_caller } else { &mut reports.by_callee };
        let fate = match row.policy_decision {
            Some(Decision::Allowed | Decision::PotentiallyBlocked) => Fate::Passed,
            Some(Decision::Blocked) => Fate::Refused,
            Some(Decision::Unknown) | None => Fate::Unknown,
        };
        let count = counts.entry(fate).or_default();
        *count = count.saturating_add(row.num_connections.unwrap_or(1).max(1));
        let times =
            row.timestamp_range.iter().flat_map(|it| [&it.first_detected, &it.last_detected]);
        for time in times.filter_map(|it| it.parse::<Timestamp>().ok()) {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
    }
}

impl Row {
    fn call(&self) -> Option<Call> {
        let mut call = Call::between(self.src.name()?, self.dst.name()?);
        let protocol = match u8::try_from(self.service.proto?).ok()? {
            6 => "tcp".to_owned(),
            17 => "udp".to_owned(),
            1 => "icmp".to_owned(),
            58 => "icmpv6".to_owned(),
            number => number.to_string(),
        };
        match protocol.as_str() {
            "tcp" | "udp" => call.port = Some(self.service.port?),
            "icmp" | "icmpv6" => call.icmp_type = self.icmp_type,
            _ => {}
        }
        call.protocol = Some(protocol);
        if self.dst.workload.is_none() {
            call.domain.clone_from(&self.dst.fqdn_name);
        }
        call.non_corporate =
            self.network.as_ref().is_some_and(|it| it.name.as_deref() == Some("External"));
        Some(call)
    }
}

impl End {
    fn name(&self) -> Option<&str> {
        let href = self.workload.as_ref().map(|it| it.href.as_str());
        href.or(self.ip.as_deref()).filter(|it| !it.is_empty())
    }
}
