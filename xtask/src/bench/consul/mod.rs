//! The Consul provider, through real Terraform and a relay that adds latency.

mod meter;
mod site;
mod workloads;

use std::path::Path;

use anyhow::Result;
use clap::Args;
use palisade_testkit::consul::real_version;
use palisade_testkit::tools::Tool;

use site::{LATENCY, Sample, Site};
use workloads::{Phase, Selection, Step};

const CPU_TARGET: f64 = 0.2;
const CONNECTIONS_TARGET: usize = 10;

#[derive(Args)]
pub struct Comparison {
    #[command(flatten)]
    selection: Selection,
    /// How often a plan is repeated; the medians are shown
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    plans: u8,
}

#[derive(Args)]
pub struct Growth {
    #[command(flatten)]
    selection: Selection,
    /// The smaller number of resources. Terraform's own time grows with its square
    #[arg(long, default_value_t = 200)]
    resources: usize,
}

impl Comparison {
    pub fn run(self, binary: &Path) -> Result<()> {
        let (major, minor) = real_version();
        println!("Consul {major}.{minor} at {LATENCY:?}. Palisade / upstream = ratio (target).\n");
        println!("| Workload | Wall s | Requests | Connections | CPU s | Peak MB | Missed |");
        println!("|---|--:|--:|--:|--:|--:|---|");
        for workload in self.selection.workloads() {
            let upstream_config = workload.upstream_config.unwrap_or(workload.config);
            let ours = Site::new(binary, &(workload.config)(workload.size))?;
            let upstream = Site::new(&Tool::Upstream.locate()?, &upstream_config(workload.size))?;
            for step in workload.steps {
                let runs = if step.phase == Phase::Plan { self.plans } else { 1 };
                // In turns, so that a change in the machine's load hits both alike.
                let turn = |_| Ok((ours.measure(step.phase)?, upstream.measure(step.phase)?));
                let samples: (Vec<_>, Vec<_>) = (0..runs).map(turn).collect::<Result<_>>()?;
                let cells = compare(step, &Sample::median(&samples.0), &Sample::median(&samples.1));
                println!("| {}, {} {} | {cells} |", step.phase, workload.size, workload.noun);
            }
        }
        Ok(())
    }
}

fn compare(step: &Step, ours: &Sample, upstream: &Sample) -> String {
    let mut missed = Vec::new();
    let target = step.target.as_ref();
    let mut judge = |name: &'static str, figure: f64, limit: Option<f64>| {
        missed.extend(limit.filter(|limit| figure > *limit).map(|_| name));
        limit.map(|limit| format!(" ({limit})")).unwrap_or_default()
    };
    let mut count = |name, ours: usize, upstream: usize, limit: Option<usize>| {
        format!("{ours} / {upstream}{}", judge(name, ours as f64, limit.map(|it| it as f64)))
    };
    let requests =
        count("requests", ours.requests, upstream.requests, target.map(|it| it.requests));
    let limit = target.map(|_| CONNECTIONS_TARGET);
    let connections = count("connections", ours.connections, upstream.connections, limit);
    let mut ratio = |name, digits: usize, ours: f64, upstream: f64, limit| {
        let ratio = ours / upstream;
        format!("{ours:.digits$} / {upstream:.digits$} = {ratio:.3}{}", judge(name, ratio, limit))
    };
    let (ours, upstream) = (ours.usage, upstream.usage);
    let wall = ratio("wall", 2, ours.wall, upstream.wall, target.map(|it| it.wall));
    let cpu = ratio("CPU", 2, ours.cpu, upstream.cpu, target.map(|_| CPU_TARGET));
    let memory = ratio("memory", 0, ours.memory, upstream.memory, target.map(|it| it.memory));
    [wall, requests, connections, cpu, memory, missed.join(", ")].join(" | ")
}

impl Growth {
    pub fn run(self, binary: &Path) -> Result<()> {
        println!("| Workload | Requests | CPU s | Peak MB |\n|---|--:|--:|--:|");
        for workload in self.selection.workloads().filter(|it| it.size > 1) {
            let small = if workload.is_one_resource { workload.size } else { self.resources };
            let large = small * 10;
            let small_site = Site::new(binary, &(workload.config)(small))?;
            let large_site = Site::new(binary, &(workload.config)(large))?;
            for &Step { phase, .. } in workload.steps {
                let (before, after) = (small_site.measure(phase)?, large_site.measure(phase)?);
                let grown = |digits: usize, before: f64, after: f64| {
                    format!("{before:.digits$} to {after:.digits$} = {:.1}", after / before)
                };
                println!(
                    "| {phase}, {small} to {large} {} | {} to {} | {} | {} |",
                    workload.noun,
                    before.requests,
                    after.requests,
                    grown(3, before.usage.cpu, after.usage.cpu),
                    grown(0, before.usage.memory, after.usage.memory),
                );
            }
        }
        Ok(())
    }
}
