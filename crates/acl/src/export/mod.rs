//! `palisade acl export`.

mod sections;
mod yaml;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use palisade_consul::parallel;
use palisade_http::signals;
use palisade_output::{Draft, Readers, plain, print_styled};
use sections::Sections;
use yaml::Yaml;

use crate::cluster::Cluster;
use crate::connection::Connection;
use crate::desired::Desired;
use crate::files;
use crate::live::{RulesNeed, Snapshot};
use crate::problem::counted;

const SECRETS_FOLDER: &str = "secrets";

#[derive(Args)]
pub struct Arguments {
    /// A folder, or one .yaml file [default: standard output]
    path: Option<PathBuf>,
    /// Also write each secret to a file of its own, under secrets/
    #[arg(long, requires = "path")]
    secrets: bool,
    /// Overwrite the files of an earlier export
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    connection: Connection,
}

/// Returns notes for the user.
pub fn run(arguments: &Arguments) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let Sections {
        policies,
        roles,
        tokens,
        auth_methods,
        binding_rules,
        secrets,
        legacy_tokens,
        ..
    } = read(arguments, &mut notes)?;
    if legacy_tokens > 0 {
        let count = counted(legacy_tokens, "legacy token has", "legacy tokens have");
        notes.push(format!("warning: {count} rules that are now a policy in the files; the first apply converts them"));
    }
    let lists = [
        ("policies", policies),
        ("roles", roles),
        ("tokens", tokens),
        ("auth_methods", auth_methods),
        ("binding_rules", binding_rules),
    ];
    let count = counted(lists.iter().map(|(_, items)| items.len()).sum(), "object", "objects");
    let texts = lists.map(|(key, items)| (key, yaml::section(key, &Yaml::List(items))));
    let whole = || texts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");
    let Some(path) = &arguments.path else {
        print_styled(&plain(&whole()));
        return Ok(notes);
    };
    let (folder, documents) = match files::is_yaml(path) {
        true => (path.parent().unwrap_or(Path::new("")), vec![(path.clone(), whole())]),
        false => (
            path.as_path(),
            texts.into_iter().map(|(key, text)| (path.join(format!("{key}.yaml")), text)).collect(),
        ),
    };
    let secrets: Vec<_> =
        secrets.into_iter().flatten().map(|(name, secret)| (folder.join(name), secret)).collect();
    for path in documents.iter().map(|(path, _)| path).chain(secrets.iter().map(|(path, _)| path)) {
        ensure!(
            arguments.force || !path.exists(),
            "{} exists; export elsewhere, or pass --force",
            path.display()
        );
    }
    let _finish_first = signals::defer();
    let mut drafts = Vec::new();
    for (path, secret) in &secrets {
        drafts.push(draft(path, &format!("{}\n", secret.expose()), Readers::OwnerOnly)?);
    }
    for (path, text) in &documents {
        drafts.push(draft(path, text, Readers::Usual)?);
    }
    drafts.into_iter().try_for_each(Draft::commit)?;
    notes.push(format!(
        "Wrote {count} and {} to {}.",
        counted(secrets.len(), "secret", "secrets"),
        path.display()
    ));
    Ok(notes)
}

fn draft(path: &Path, text: &str, readers: Readers) -> Result<Draft> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Draft::prepare(path, text, readers)
}

/// Global objects come from one datacenter's own copy, so a secondary can stand in for the primary.
fn read(arguments: &Arguments, notes: &mut Vec<String>) -> Result<Sections> {
    let cluster = Cluster::connect(&arguments.connection, &Desired::default())?;
    let source = arguments.connection.datacenter.as_ref().unwrap_or(&cluster.entry_datacenter);
    let names: Vec<_> = [&cluster.primary].into_iter().chain(&cluster.secondaries).collect();
    ensure!(names.contains(&source), "the cluster has no datacenter {source:?}");
    let snapshots = parallel::map(&names, |&name| {
        match snapshot(&cluster, name, name == source, arguments.secrets) {
            Err(error) if name == source => Err(error),
            outcome => Ok(outcome),
        }
    })?;
    let mut sections = Sections::new(arguments.secrets);
    for (name, snapshot) in names.into_iter().zip(snapshots) {
        match snapshot {
            Ok(snapshot) => {
                if name == source {
                    sections.add_global(&snapshot);
                }
                sections.add_local(&snapshot, (*name != cluster.primary).then_some(name));
            }
            Err(error) => notes.push(format!("warning: the local tokens, auth methods and binding rules of {name} are left out: {error:#}")),
        }
    }
    if !cluster.secondaries.is_empty() {
        notes.push("note: mark the replication token with `replication: true`, and list an agent of each secondary under `datacenters`".into());
    }
    Ok(sections)
}

fn snapshot(
    cluster: &Cluster,
    name: &str,
    is_source: bool,
    with_secrets: bool,
) -> Result<Snapshot> {
    let has_own_objects = cluster.replication(name)?.copies_tokens || name == cluster.primary;
    let (route, mut snapshot) = (cluster.route(name)?, Snapshot::new(name));
    if is_source {
        snapshot.read_policies_and_roles(route, |_| RulesNeed::Read)?;
    }
    if is_source || has_own_objects {
        snapshot.read_tokens(route, |_| true)?;
        snapshot.tokens.retain(|it| is_source || it.token.local);
        snapshot.complete_tokens(route, with_secrets)?;
    }
    if has_own_objects {
        snapshot.read_logins(route)?;
    }
    Ok(snapshot)
}
