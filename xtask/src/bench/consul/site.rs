//! One provider with a server, a slow link and a project of its own.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};
use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::relay::Link;
use palisade_testkit::tools::{Tool, UPSTREAM_VERSION, platform};
use palisade_testkit::{Consul, Project};

use super::meter::{self, Usage};
use super::workloads::Phase;

pub const LATENCY: Duration = Duration::from_millis(20);

pub struct Site {
    project: Project,
    link: Link,
    _consul: Consul,
}

pub struct Sample {
    pub usage: Usage,
    pub requests: usize,
    pub connections: usize,
}

impl Site {
    /// The provider is installed by `init`, so that each command checks its hash, as for a user.
    pub fn new(provider: &Path, config: &str) -> Result<Self> {
        let consul = Consul::modern();
        let link = Link::start(consul.url(), LATENCY);
        let project = Project::bare()
            .env("CONSUL_HTTP_ADDR", link.url())
            .env("CONSUL_HTTP_TOKEN", MANAGEMENT_TOKEN)
            .without_env("GOGC");
        let mirror = project.home().join("mirror");
        let package = mirror.join("registry.terraform.io/hashicorp/consul").join(UPSTREAM_VERSION);
        let package = package.join(platform());
        fs::create_dir_all(&package)?;
        fs::copy(provider, package.join("terraform-provider-consul"))?;
        // Naming the datacenter spares upstream a request before each operation.
        project.write("provider.tf", "provider \"consul\" {\n  datacenter = \"dc1\"\n}\n");
        project
            .config(config)
            .run(&["init", &format!("-plugin-dir={}", mirror.display())])
            .expect_success();
        Ok(Self { project, link, _consul: consul })
    }

    pub fn measure(&self, phase: Phase) -> Result<Sample> {
        let errors = self.project.home().join("errors");
        let mut command = self.project.program(&Tool::Terraform.locate()?);
        command.args(phase.arguments()).arg("-no-color");
        let (status, usage) =
            meter::measure(command.stdout(Stdio::null()).stderr(File::create(&errors)?))?;
        ensure!(status.success(), "{phase} ended with {status}\n{}", fs::read_to_string(errors)?);
        let (requests, connections) = (self.link.take_requests(), self.link.take_connections());
        Ok(Sample { usage, requests, connections })
    }
}

impl Sample {
    /// The median of each measured figure, and the highest of each count.
    pub fn median(samples: &[Self]) -> Self {
        let median = |figure: fn(&Usage) -> f64| {
            let mut figures: Vec<_> = samples.iter().map(|it| figure(&it.usage)).collect();
            figures.sort_by(f64::total_cmp);
            figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
        };
        let highest = |count: fn(&Self) -> usize| samples.iter().map(count).max().unwrap_or(0);
        Self {
            usage: Usage {
                wall: median(|it| it.wall),
                cpu: median(|it| it.cpu),
                terraform_cpu: median(|it| it.terraform_cpu),
                memory: median(|it| it.memory),
            },
            requests: highest(|it| it.requests),
            connections: highest(|it| it.connections),
        }
    }
}
