//! Requests and time for a large Illumio estate, through real Terraform.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use palisade_pce_simulator::{Pce, Profile, User};
use palisade_testkit::server::Transport;
use palisade_testkit::{Project, Provider, Server};
use serde_json::{Value, json};

const RULES_PER_SET: usize = 20;

/// Imports what `estate.json` lists.
const ESTATE: &str = include_str!("illumio.tf");

#[derive(Args)]
pub struct Illumio {
    /// How many labels, workloads and rules the planned estate has together
    #[arg(long, default_value_t = 2000)]
    objects: usize,
    /// How many workloads are created from nothing
    #[arg(long, default_value_t = 400)]
    workloads: usize,
}

struct Site {
    pce: Pce,
    project: Project,
    _server: Server,
}

impl Illumio {
    pub fn run(self, binary: &Path) -> Result<()> {
        println!("| Run | Requests | Refused with 429 | Seconds |\n|---|--:|--:|--:|");
        let site = Site::new(binary)?;
        site.project.write("estate.json", &site.seed(self.objects)?.to_string()).config(ESTATE);
        let what = format!("{} labels, workloads and rules", self.objects);
        site.measure(&format!("Import of {what}"), 1, |project| drop(project.apply()));
        site.measure(&format!("No-change plan of {what} (median of 3)"), 3, |project| {
            drop(project.assert_no_changes())
        });

        for parallelism in [10, 100] {
            let site = Site::new(binary)?;
            let count = self.workloads;
            site.project.config(&format!(
                "resource \"illumio-core_unmanaged_workload\" \"host\" {{\n  count = {count}\n  name  = \"host-${{count.index}}\"\n}}\n"
            ));
            let arguments = ["apply", "-auto-approve", &format!("-parallelism={parallelism}")];
            site.measure(
                &format!("Creating {count} workloads, {parallelism} at a time"),
                1,
                |project| {
                    project.run(&arguments).expect_success();
                },
            );
        }
        Ok(())
    }
}

impl Site {
    fn new(binary: &Path) -> Result<Self> {
        let pce = Pce::new(Profile::V25_2)?;
        let server = pce.serve(&Transport::Plain, 0)?;
        let mut project = Project::bare().with_binary(Provider::ILLUMIO, binary);
        for (name, value) in pce.variables(server.url()).iter() {
            project.set_env(name, value);
        }
        Ok(Self { pce, project, _server: server })
    }

    fn create(&self, collection: &str, body: Value) -> Result<Value> {
        let mut reply = self.pce.call(User::Colleague, "POST", collection, body);
        ensure!(reply.status == 201, "cannot seed {collection}: {}", reply.body);
        Ok(reply.body["href"].take())
    }

    /// A third each of labels, workloads and rules, as `illumio.tf` describes them.
    fn seed(&self, objects: usize) -> Result<Value> {
        let count = objects / 3;
        let labels = (0..objects - 2 * count)
            .map(|n| self.create("labels", json!({"key": "role", "value": format!("role-{n}")})));
        let labels: Vec<_> = labels.collect::<Result<_>>()?;
        let (mut workloads, mut rule_sets, mut rules) = (Vec::new(), Vec::new(), Vec::new());
        for (n, label) in labels.iter().enumerate().take(count) {
            workloads.push(self.create(
                "workloads",
                json!({"name": format!("host-{n}"), "labels": [{"href": label}]}),
            )?);
            if n % RULES_PER_SET == 0 {
                let rule_set = json!({"name": format!("app-{}", rule_sets.len()), "scopes": [[]]});
                rule_sets.push(self.create("sec_policy/draft/rule_sets", rule_set)?);
            }
            let rule = json!({
                "enabled": true, "providers": [{"label": {"href": label}}], "consumers": [{"actors": "ams"}],
                "ingress_services": [{"proto": 6, "port": 443}],
                "resolve_labels_as": {"providers": ["workloads"], "consumers": ["workloads"]},
            });
            let rule_set = rule_sets.last().and_then(Value::as_str).unwrap_or_default();
            rules.push(self.create(&format!("{rule_set}/sec_rules"), rule)?);
        }
        Ok(
            json!({"labels": labels, "workloads": workloads, "rule_sets": rule_sets, "rules": rules, "rules_per_set": RULES_PER_SET}),
        )
    }

    /// Prints the row of the run with the median time.
    fn measure(&self, name: &str, runs: usize, run: impl Fn(&Project)) {
        let once = |_| -> (Duration, usize, usize) {
            let started = Instant::now();
            run(&self.project);
            let (time, calls) = (started.elapsed(), self.pce.take_calls());
            (time, calls.len(), calls.iter().filter(|(_, status)| *status == 429).count())
        };
        let mut results: Vec<_> = (0..runs).map(once).collect();
        results.sort();
        if let Some((time, requests, refused)) = results.get(runs / 2) {
            println!("| {name} | {requests} | {refused} | {:.1} |", time.as_secs_f64());
        }
    }
}
