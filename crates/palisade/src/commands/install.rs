//! `palisade install` and `palisade uninstall`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_http::signals;
use palisade_output::{say, warn};

use super::projects::{Folders, for_each};
use crate::install::{
    Build, Builds, Choice, Cli, CliSettings, Mode, Project, Provider, RELEASE, Version, Wishes,
    platform,
};

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    folders: Folders,
    /// Replace this provider; may be repeated [default: consul and illumio-core, where they are used]
    #[arg(long = "provider", value_name = "NAME")]
    providers: Vec<Provider>,
    /// Answer to this version, for a pin in a module that is not downloaded yet
    #[arg(long = "as-version", value_name = "VERSION", requires = "providers")]
    versions: Vec<Version>,
    /// Add another platform's build: a release archive, or OS_ARCH=FILE; may be repeated
    #[arg(long = "platform", value_name = "ARCHIVE")]
    platforms: Vec<String>,
    /// Where to put Palisade [default: portable under Terragrunt, HCP Terraform or --platform, else local]
    #[arg(long)]
    mode: Option<Mode>,
    /// Write the lock file for this CLI [default: the one that wrote it, else both]
    #[arg(long)]
    cli: Option<Cli>,
}

impl Install {
    pub fn run(self) -> Result<ExitCode> {
        let projects = self.folders.projects()?;
        let mut builds = self.builds()?;
        let mode = if self.platforms.is_empty() { self.mode } else { Some(Mode::Portable) };
        let wishes =
            Wishes { providers: self.providers, versions: self.versions, mode, cli: self.cli };
        let settings = CliSettings::read();
        let mut has_switched = false;
        let _finish_first = signals::defer();
        let code = for_each(&projects, |project| {
            has_switched |= switch(project, &wishes, &mut builds, &settings)?;
            Ok(())
        });
        if has_switched {
            say(ASK_FOR_INIT);
        }
        Ok(code)
    }

    fn builds(&self) -> Result<Builds> {
        let is_local = self.mode == Some(Mode::Local);
        ensure!(self.platforms.is_empty() || !is_local, "--platform needs --mode portable");
        let mut given = Vec::new();
        for argument in self.platforms.iter().filter(|it| **it != platform()) {
            let build = Build::named(argument)?;
            ensure!(
                build.release == RELEASE,
                "{argument} is Palisade {}, and this is {RELEASE}; give archives of one release",
                build.release
            );
            given.push(build);
        }
        Ok(Builds { running: Build::running()?, given })
    }
}

const ASK_FOR_INIT: &str = "Next, run `terraform init`, `tofu init` or `terragrunt init`.";

/// Returns whether it had a provider to switch.
fn switch(
    project: &Project,
    wishes: &Wishes,
    builds: &mut Builds,
    settings: &CliSettings,
) -> Result<bool> {
    let dir = project.dir().display();
    for error in project.unreadable_files() {
        warn(format!("warning: {error:#}; name any version pinned there with --as-version"));
    }
    let is_named = !wishes.providers.is_empty();
    let providers =
        if is_named { wishes.providers.clone() } else { project.providers_to_switch()? };
    if !is_named && project.may_use_more()? {
        warn(format!(
            "warning: {dir} has a module that is not downloaded. If that uses another provider \
             that Palisade has, name it with --provider"
        ));
    }
    let choices = providers.iter().map(|provider| Choice::new(project, *provider, wishes));
    let choices = choices.collect::<Result<Vec<_>>>()?;
    let caches = settings.plugin_caches();
    for choice in &choices {
        project.install(choice, builds, &caches)?;
        say(format!(
            "Palisade now stands in for {} {} in {dir}.",
            choice.provider,
            choice.version()
        ));
    }
    // Release 0.1.0 also installed providers that the project does not use. Remove those.
    for provider in Provider::ALL {
        if !is_named && !providers.contains(&provider) && project.has(provider)? {
            project.uninstall(provider, &caches)?;
        }
    }
    project.finish()?;
    if choices.is_empty() {
        say(format!("Nothing to switch in {dir}: it uses neither consul nor illumio-core."));
    }
    for status in project.status(settings)?.iter().filter(|status| status.half_done) {
        warn(format!("warning: {}", status.line()));
    }
    Ok(!choices.is_empty())
}

#[derive(Args)]
pub struct Uninstall {
    #[command(flatten)]
    folders: Folders,
    /// Give back only this provider; may be repeated [default: all]
    #[arg(long = "provider", value_name = "NAME")]
    providers: Vec<Provider>,
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let projects = self.folders.projects()?;
        let chosen = if self.providers.is_empty() { Provider::ALL.into() } else { self.providers };
        let caches = CliSettings::read().plugin_caches();
        let mut has_switched = false;
        let _finish_first = signals::defer();
        let code = for_each(&projects, |project| {
            for &provider in &chosen {
                if project.has(provider)? {
                    project.uninstall(provider, &caches)?;
                    has_switched = true;
                    let dir = project.dir().display();
                    say(format!("Palisade no longer stands in for {provider} in {dir}."));
                }
            }
            project.finish()
        });
        if has_switched {
            say(ASK_FOR_INIT);
        } else if code == ExitCode::SUCCESS {
            say("Nothing to uninstall.");
        }
        Ok(code)
    }
}
