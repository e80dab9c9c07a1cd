//! The same metrics from a Prometheus server, over a time span.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use palisade_access::traffic::Source;
use palisade_http::{Client, Method};
use serde::Deserialize;

use super::metrics::{CONNECTIONS, LABELS, Labels, METRICS, Meter, OPEN_CONNECTIONS};
use super::moment;
use super::names::Names;

/// Prometheus gives up after two minutes.
const TIMEOUT: Duration = Duration::from_secs(150);
/// How many points in time are probed to find where Prometheus's data begins.
const STEPS: i64 = 200;

#[derive(Deserialize)]
struct Answer {
    data: Data,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: Labels,
    value: (f64, String),
}

pub fn read_prometheus(server: &Client, since: Timestamp, names: &Names) -> Result<Source> {
    let now = Timestamp::now();
    let seconds = (now.as_second() - since.as_second()).max(1);
    let mut warnings = Vec::new();
    let mut ask = |query: String| -> Result<Vec<(Labels, f64)>> {
        let request = server.request(Method::GET, "/api/v1/query").query("query", query);
        let answer: Answer = request.timeout(TIMEOUT).fetch()?;
        warnings.extend(answer.warnings);
        let read =
            |it: Series| Ok((it.metric, it.value.1.parse().context("a value is no number")?));
        answer.data.result.into_iter().map(read).collect()
    };
    let mut meter = Meter::new(&format!("Prometheus at {}", server.address()), names);
    for metric in METRICS {
        for (labels, value) in ask(growth(metric, seconds))? {
            meter.add(metric, &labels, value);
        }
    }
    // The data may begin later than `since`. Find its start roughly, and then again within one step
    // of the first result.
    let (mut start, mut range) = (now, seconds);
    for _ in 0..2 {
        let (step, offset) = ((range / STEPS).max(1), (now.as_second() - start.as_second()).max(1));
        let times = format!("timestamp(count({CONNECTIONS}))[{range}s:{step}s] offset {offset}s");
        if let Some((_, second)) = ask(format!("min_over_time({times})"))?.first() {
            start = Timestamp::from_second(*second as i64)?.max(since);
        }
        range = step;
    }

    let mut source = meter.finish()?;
    (source.since, source.until) = (Some(moment(start)), Some(moment(now)));
    warnings.dedup();
    source.cut = !warnings.is_empty();
    source.notes.extend(warnings.iter().map(|it| format!("Prometheus warns: {it}.")));
    Ok(source)
}

/// A query for how much a metric grew. `increase` misses what a series had counted before its first
/// sample, so a series that is new in the span counts with its peak value.
fn growth(metric: &str, seconds: i64) -> String {
    let peak = format!("max_over_time({metric}[{seconds}s])");
    let each = if metric == OPEN_CONNECTIONS {
        peak
    } else {
        format!("({peak} unless {metric} offset {seconds}s) or increase({metric}[{seconds}s])")
    };
    format!("sum by ({}) ({each})", LABELS.join(", "))
}
