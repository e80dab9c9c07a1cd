//! The Consul provider, through real Terraform and a relay that adds latency.

mod meter;
mod site;
mod workloads;

use std::path::Path;

use anyhow::Result;
use clap::Args;
use palisade_testkit::consul::real_version;
use palisade_testkit::tools::Tool;

use meter::Usage;
use site::{LATENCY, Sample, Site};
use workloads::{Phase, Selection};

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
        println!("Consul {major}.{minor} at {LATENCY:?}. Palisade / upstream = ratio.\n");
        println!(
            "| Workload | Wall s | Requests | Connections | Provider CPU s | Terraform CPU s | Peak MB |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
        for workload in self.selection.workloads() {
            let upstream_config = workload.upstream_config.unwrap_or(workload.config);
            let ours = Site::new(binary, &(workload.config)(workload.size))?;
            let upstream = Site::new(&Tool::Upstream.locate()?, &upstream_config(workload.size))?;
            for &phase in workload.phases {
                let runs = if phase == Phase::Plan { self.plans } else { 1 };
                // In turns, so that a change in the machine's load hits both alike.
                let turn = |_| Ok((ours.measure(phase)?, upstream.measure(phase)?));
                let samples: (Vec<_>, Vec<_>) = (0..runs).map(turn).collect::<Result<_>>()?;
                let cells = compare(&Sample::median(&samples.0), &Sample::median(&samples.1));
                println!("| {phase}, {} {} | {cells} |", workload.size, workload.noun);
            }
        }
        Ok(())
    }
}

fn compare(ours: &Sample, upstream: &Sample) -> String {
    let ratio = |digits: usize, figure: fn(&Usage) -> f64| {
        let (ours, upstream) = (figure(&ours.usage), figure(&upstream.usage));
        format!("{ours:.digits$} / {upstream:.digits$} = {:.3}", ours / upstream)
    };
    let cells = [
        ratio(2, |it| it.wall),
        format!("{} / {}", ours.requests, upstream.requests),
        format!("{} / {}", ours.connections, upstream.connections),
        ratio(2, |it| it.cpu),
        ratio(2, |it| it.terraform_cpu),
        ratio(0, |it| it.memory),
    ];
    cells.join(" | ")
}

impl Growth {
    pub fn run(self, binary: &Path) -> Result<()> {
        println!("| Workload | Requests | CPU s | Peak MB |\n|---|--:|--:|--:|");
        for workload in self.selection.workloads().filter(|it| it.size > 1) {
            let small = if workload.is_one_resource { workload.size } else { self.resources };
            let large = small * 10;
            let small_site = Site::new(binary, &(workload.config)(small))?;
            let large_site = Site::new(binary, &(workload.config)(large))?;
            for &phase in workload.phases {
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
