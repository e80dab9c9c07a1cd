//! `palisade mirror`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use hcl_edit::expr::Expression;
use palisade_http::signals;
use palisade_output::{say, warn};

use crate::install::{self, Build, Provider, Version};

/// Write a provider mirror that serves Palisade, and print the CLI configuration for it
#[derive(Args)]
pub struct Mirror {
    /// The folder to write, or to add to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A release archive for each platform, or OS_ARCH=FILE [default: this binary]
    #[arg(value_name = "ARCHIVE")]
    archives: Vec<String>,
    /// Where the folder will be served. Without it, the configuration names the folder itself
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Serve this provider; may be repeated
    #[arg(long = "provider", value_name = "NAME", default_values = ["consul", "illumio-core"])]
    providers: Vec<Provider>,
    /// Also answer to this version of upstream, for the projects that pin it; may be repeated
    #[arg(long = "as-version", value_name = "VERSION")]
    versions: Vec<Version>,
}

impl Mirror {
    pub fn run(self) -> Result<ExitCode> {
        let is_secure = self.url.as_ref().is_none_or(|url| url.starts_with("https://"));
        ensure!(is_secure, "--url must start with https://, since Terraform takes no other mirror");
        let mut builds =
            self.archives.iter().map(|it| Build::named(it)).collect::<Result<Vec<_>>>()?;
        if builds.is_empty() {
            builds.push(Build::running()?);
        }
        let dir = std::path::absolute(&self.out)?;
        let mirror =
            install::Mirror { dir: &dir, providers: &self.providers, versions: &self.versions };
        let _finish_first = signals::defer();
        mirror.write(&mut builds)?;

        let (method, argument, flag, place) = match &self.url {
            Some(url) => {
                ("network_mirror", "url ", "net-mirror", format!("{}/", url.trim_end_matches('/')))
            }
            None => ("filesystem_mirror", "path", "fs-mirror", dir.display().to_string()),
        };
        let quoted = Expression::from(place.as_str());
        let addresses: String =
            mirror.addresses().iter().map(|it| format!("      \"{it}\",\n")).collect();
        say(format!(
            "provider_installation {{\n  {method} {{\n    {argument}    = {quoted}\n    include = [\n{addresses}    ]\n  }}\n  \
             direct {{\n    exclude = [\n{addresses}    ]\n  }}\n}}"
        ));
        let platforms: BTreeSet<_> =
            builds.iter().map(|it| format!(" -platform={}", it.platform)).collect();
        let platforms = String::from_iter(platforms);
        warn("\nPut those lines in ~/.terraformrc or ~/.tofurc.");
        if self.url.is_none() {
            warn("For a network mirror, serve the folder over HTTPS and give --url.");
        }
        warn("Then, in each project, run `init`, and `lock` for each provider that it uses:");
        warn("  terraform init -upgrade");
        for provider in &self.providers {
            warn(format!("  terraform providers lock -{flag}={place}{platforms} {provider}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}
