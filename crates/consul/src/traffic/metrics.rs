//! Finds who called whom in the callers' Envoy metrics, by the labels that Consul gives them.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Result, ensure};
use palisade_access::traffic::{Call, Platform, Source, SourceKind};
use palisade_output::counted;

use super::for_each_line;
use super::names::{Names, service_name};

pub(super) const REQUESTS: &str = "envoy_cluster_upstream_rq_total";
pub(super) const CONNECTIONS: &str = "envoy_cluster_upstream_cx_total";
/// The only sign of a connection that was opened before the time span and stayed open.
pub(super) const OPEN_CONNECTIONS: &str = "envoy_cluster_upstream_cx_active";
pub(super) const METRICS: [&str; 3] = [REQUESTS, CONNECTIONS, OPEN_CONNECTIONS];
pub(super) const LABELS: [&str; 8] = [
    "consul_source_service",
    "consul_source_namespace",
    "consul_source_partition",
    "consul_destination_service_subset",
    "consul_destination_service",
    "consul_destination_namespace",
    "consul_destination_partition",
    "consul_destination_peer",
];

pub(super) type Labels = BTreeMap<String, String>;

pub(super) struct Meter<'a> {
    names: &'a Names,
    source: Source,
    /// By pair, then by metric.
    sums: BTreeMap<[String; 2], BTreeMap<&'static str, f64>>,
}

impl<'a> Meter<'a> {
    pub fn new(name: &str, names: &'a Names) -> Self {
        let source = Source::new(Platform::Consul, SourceKind::Metrics, name);
        Self { names, source, sums: BTreeMap::new() }
    }

    pub fn add(&mut self, metric: &'static str, labels: &Labels, value: f64) {
        let [caller, own_namespace, own_partition, subset, callee, namespace, partition, peer] =
            LABELS.map(|it| labels.get(it).map_or("", String::as_str));
        if self.names.relays.contains(caller) {
            return;
        }
        let Some(caller) = service_name(caller, own_namespace, own_partition, "") else { return };
        self.source.all_calls_from.insert(caller.clone());
        let dotted = format!("{subset}.{callee}");
        let callee = if subset.is_empty() { callee } else { self.names.without_subset(&dotted) };
        if let Some(callee) = service_name(callee, namespace, partition, peer)
            && value > 0.0
        {
            *self.sums.entry([caller, callee]).or_default().entry(metric).or_default() += value;
        }
    }

    pub fn finish(mut self) -> Result<Source> {
        ensure!(
            !self.source.all_calls_from.is_empty(),
            "it has no {CONNECTIONS} with the label consul_source_service; scrape the sidecars' \
             /stats/prometheus, and keep Consul's labels"
        );
        for ([from, to], sums) in self.sums {
            let count = sums.into_values().fold(1.0, f64::max).round() as u64;
            self.source.calls.push(Call { count, ..Call::between(from, to) });
        }
        Ok(self.source)
    }
}

/// Reads Prometheus's text format, of one sidecar or of several.
pub fn read_metrics(name: &str, input: impl BufRead, names: &Names) -> Result<Source> {
    let (mut meter, mut not_understood) = (Meter::new(name, names), 0);
    for_each_line(input, |line| {
        let wanted = |metric| Some((metric, line?.strip_prefix(metric)?.strip_prefix('{')?));
        if let Some((metric, rest)) = METRICS.into_iter().find_map(wanted) {
            match sample(rest) {
                Some((labels, value)) => meter.add(metric, &labels, value),
                None => not_understood += 1,
            }
        }
        Ok(())
    })?;
    let mut source = meter.finish()?;
    source.notes.push("Its counters run from the start of each sidecar.".into());
    if not_understood > 0 {
        source.cut = true;
        source.notes.push(format!("{} not understood.", counted(not_understood, "line")));
    }
    Ok(source)
}

/// Reads `name="value",…} 12`.
fn sample(mut rest: &str) -> Option<(Labels, f64)> {
    let mut labels = Labels::new();
    loop {
        rest = rest.trim_start_matches([',', ' ']);
        if let Some(figures) = rest.strip_prefix('}') {
            return Some((labels, figures.split_whitespace().next()?.parse().ok()?));
        }
        let (name, quoted) = rest.split_once("=\"")?;
        let (mut value, mut letters) = (String::new(), quoted.chars());
        loop {
            match letters.next()? {
                '"' => break,
                '\\' => value.push(letters.next().map(|it| if it == 'n' { '\n' } else { it })?),
                letter => value.push(letter),
            }
        }
        labels.insert(name.to_owned(), value);
        rest = letters.as_str();
    }
}
