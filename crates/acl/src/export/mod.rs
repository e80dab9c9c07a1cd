//! `palisade acl export`.

mod sections;
mod yaml;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use palisade_consul::{ConnectionFlags, parallel};
use palisade_http::signals;
use palisade_output::{Draft, Readers, counted, counted_as, plain, print_styled, reading};
use sections::Sections;
use yaml::Yaml;

use crate::cluster::Cluster;
use crate::desired::Desired;
use crate::files;
use crate::files::SecretExport;
use crate::live::{RulesNeed, Snapshot};

const DATACENTER_HELP: &str = "The datacenter to export from [default: the agent's]";

const SECRETS_FOLDER: &str = "secrets";

#[derive(Args)]
#[command(mut_arg("datacenter", |flag| flag.help(DATACENTER_HELP)))]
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
    connection: ConnectionFlags,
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
        let count = counted_as(legacy_tokens, "legacy token has", "legacy tokens have");
        notes.push(format!("warning: {count} rules that are now a policy in the files; the first apply converts them"));
    }
    let lists = [
        ("policies", policies),
        ("roles", roles),
        ("tokens", tokens),
        ("auth_methods", auth_methods),
        ("binding_rules", binding_rules),
    ];
    let count = counted(lists.iter().map(|(_, items)| items.len()).sum(), "object");
    let texts = lists.map(|(key, items)| (key, yaml::section(key, &Yaml::List(items))));
    let whole = || texts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");
    let Some(path) = &arguments.path else {
        print_styled(&plain(&whole()));
        return Ok(notes);
    };
    let (folder, documents) = if files::is_yaml(path) {
        (path.parent().unwrap_or(Path::new("")), vec![(path.clone(), whole())])
    } else {
        let files = texts.into_iter().map(|(key, text)| (path.join(format!("{key}.yaml")), text));
        (path.as_path(), files.collect())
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
    for draft in drafts {
        draft.commit()?;
    }
    notes.push(format!(
        "Wrote {count} and {} to {}.",
        counted(secrets.len(), "secret"),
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
    let primary = &cluster.primary;
    let names: Vec<_> = [primary].into_iter().chain(&cluster.secondaries).collect();
    ensure!(names.contains(&source), "the cluster has no datacenter {source:?}");
    if names.len() > 1 {
        reading(&format!("{source}, and the local objects of the other datacenters"));
    } else {
        reading("the ACLs");
    }
    let secrets = if arguments.secrets { SecretExport::Written } else { SecretExport::LeftOut };
    let has_tokens = source == primary || cluster.replication(source)?.copies_tokens;
    let snapshots = parallel::map(&names, |&name| {
        let coverage = match name {
            name if name == source => Coverage::Whole,
            name if name == primary && !has_tokens => Coverage::Tokens,
            _ => Coverage::Local,
        };
        match snapshot(&cluster, name, coverage, secrets) {
            Err(error) if name == source && !has_tokens => Err(error.context(format!(
                "cannot read {source}. It does not replicate tokens, so while {primary} is down it knows only those \
                 that it has cached. Start {primary}, even empty, and use a management token of that"
            ))),
            Err(error) if name == source => Err(error),
            outcome => Ok(outcome),
        }
    })?;
    let mut sections = Sections::new(secrets);
    let of = |wanted: &str| {
        names.iter().zip(&snapshots).find(|(name, _)| **name == wanted)?.1.as_ref().ok()
    };
    if let Some(snapshot) = of(source) {
        sections.add_policies_and_roles(snapshot);
    }
    let token_source = if has_tokens { source } else { primary };
    if let Some(snapshot) = of(token_source) {
        sections.add_global_tokens(snapshot);
    }
    notes.push(match of(token_source) {
        _ if has_tokens => format!("Read the policies, roles and global tokens of {source}."),
        Some(_) => format!(
            "warning: read the policies and roles of {source}, which does not replicate tokens. The tokens are those \
             that {primary} has now; any that it has lost are not in the export"
        ),
        None => format!(
            "warning: read the policies and roles of {source}. No tokens are in the export: {source} does not \
             replicate them, and {primary} cannot be read"
        ),
    });
    for (&name, snapshot) in names.iter().zip(&snapshots) {
        match snapshot {
            Ok(snapshot) if name == primary => sections.add_local(snapshot, None),
            Ok(snapshot) => sections.add_local(snapshot, Some(name)),
            Err(error) => notes.push(format!("warning: the local tokens, auth methods and binding rules of {name} are left out: {error:#}")),
        }
    }
    if !cluster.secondaries.is_empty() {
        notes.push("note: mark the replication token with `replication: true`, and list an agent of each secondary under `datacenters`".into());
    }
    Ok(sections)
}

/// How much of a datacenter is exported.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// What no other datacenter has.
    Local,
    /// The global tokens too.
    Tokens,
    Whole,
}

fn snapshot(
    cluster: &Cluster,
    name: &str,
    coverage: Coverage,
    secrets: SecretExport,
) -> Result<Snapshot> {
    // A secondary that does not replicate tokens would forward these reads to the primary.
    let has_own_objects = cluster.replication(name)?.copies_tokens || name == cluster.primary;
    let (route, mut snapshot) = (cluster.route(name)?, Snapshot::new(name));
    if coverage == Coverage::Whole {
        snapshot.read_policies_and_roles(route, |_| RulesNeed::Read)?;
    }
    if has_own_objects {
        snapshot.read_tokens(route, |_| true)?;
        snapshot.tokens.retain(|it| coverage != Coverage::Local || it.token.local);
        snapshot.complete_tokens(route, secrets)?;
        snapshot.read_logins(route)?;
    }
    Ok(snapshot)
}
