//! The program as an Ansible module: arguments come in a JSON file, and one JSON object goes out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use palisade_consul::ConnectionFlags;
use palisade_consul::acl::set_member;
use palisade_model::{duration, format};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::apply::{self, Event, Operator};
use crate::connection;
use crate::desired::Desired;
use crate::files::{self, Fields, Secrets};
use crate::mesh::Rescue;
use crate::plan::{self, Plan};
use crate::problem::Problems;

/// The task's arguments, if it is Ansible that runs the program. Ansible passes the path of one
/// JSON file, which has `_ansible_` keys or is named `args`.
pub fn task_arguments(arguments: &[OsString]) -> Option<Map<String, Value>> {
    let [_, path] = arguments else { return None };
    let path = Some(Path::new(path)).filter(|path| path.is_file())?;
    let task: Map<String, Value> =
        serde_json::from_str(&palisade_output::read_text(path).ok()?).ok()?;
    let has_ansible_keys = task.keys().any(|key| key.starts_with("_ansible_"));
    if path.ends_with("args") || has_ansible_keys { Some(task) } else { None }
}

/// Runs the task. A failure is part of the result, since Ansible ignores the exit status.
pub fn run(mut task: Map<String, Value>) -> Value {
    let is_on = |key: &str| task.get(key) == Some(&Value::Bool(true));
    let mode = if is_on("_ansible_check_mode") { Mode::Check } else { Mode::Apply };
    let diff_mode = is_on("_ansible_diff");
    task.retain(|key, _| !key.starts_with("_ansible_"));
    let recorder = Recorder::default();
    let outcome = perform(&task.into(), mode, &recorder);
    let Record { changed, summary, diff, changes, warnings, bootstrap_file } =
        recorder.0.into_inner();
    let mut result = json!({
        "changed": changed,
        "failed": outcome.is_err(),
        "msg": outcome.err().map_or(summary, |error| format!("{error:#}")),
        "changes": changes,
    });
    if !warnings.is_empty() {
        set_member(&mut result, "warnings", json!(warnings));
    }
    if diff_mode && !diff.is_empty() {
        set_member(&mut result, "diff", json!([{"prepared": diff}]));
    }
    if let Some(path) = bootstrap_file {
        set_member(&mut result, "bootstrap_file", json!(path.to_string_lossy()));
    }
    result
}

#[derive(PartialEq)]
enum Mode {
    Apply,
    /// Ansible's `--check`: plan, and write nothing.
    Check,
}

fn perform(task: &Value, mode: Mode, recorder: &Recorder) -> Result<()> {
    let (mut desired, mut problems) = (Desired::default(), Problems::default());
    let settings = files::load_arguments(task, &mut desired, &mut problems, read_settings);
    let (paths, connection, options) = settings.context("the task's arguments are not a map")?;
    files::load(&paths, Secrets::Required, &mut desired, &mut problems)?;
    files::check::duplicates(&desired, &mut problems);
    recorder.0.lock().warnings = problems.finish()?;
    if mode == Mode::Apply {
        return apply::apply(&desired, &connection, &options, recorder);
    }
    let plan = apply::preview(&desired, &connection, options.plan)?;
    recorder.tell(Event::Planned(&plan));
    recorder.0.lock().changed = !plan.is_empty();
    Ok(())
}

fn read_settings(fields: &mut Fields<'_, '_>) -> (Vec<PathBuf>, ConnectionFlags, apply::Options) {
    let paths: Vec<String> = fields.texts("path");
    let address = connection::address(
        fields.optional("scheme"),
        fields.optional("host"),
        fields.word("port"),
    );
    let connection = ConnectionFlags {
        http_addr: fields.optional("address").or(address),
        token: fields.token_secret("token").map(|secret| secret.expose().to_owned()),
        token_file: fields.optional("token_file").map(PathBuf::from),
        // Ansible's Consul modules mean a file by `ca_path`.
        ca_file: fields.optional("ca_path"),
        ca_path: None,
        client_cert: fields.optional("client_cert"),
        client_key: fields.optional("client_key"),
        tls_server_name: fields.optional("tls_server_name"),
        tls_skip_verify: fields.flag("validate_certs") == Some(false),
        datacenter: fields.optional("datacenter"),
        namespace: fields.optional("namespace"),
        partition: fields.optional("partition"),
    };
    let rescue = match (fields.flag("copy_mesh"), fields.flag("discard_mesh")) {
        (Some(true), Some(true)) => {
            fields.error("discard_mesh", "`discard_mesh` conflicts with `copy_mesh`", "Keep one.");
            Rescue::Undecided
        }
        (Some(true), _) => Rescue::Copy,
        (_, Some(true)) => Rescue::Discard,
        _ => Rescue::Undecided,
    };
    let options = apply::Options {
        plan: plan::Options {
            prune: fields.flag("prune").unwrap_or_default(),
            hold_replication: fields.flag("hold_replication").unwrap_or_default(),
            rescue,
        },
        bootstrap_file: fields
            .optional("bootstrap_file")
            .unwrap_or_else(|| apply::BOOTSTRAP_FILE.into())
            .into(),
        wait: duration::parse_std(&fields.checked("wait", format::duration))
            .unwrap_or(apply::DEFAULT_WAIT),
    };
    (paths.into_iter().map(PathBuf::from).collect(), connection, options)
}

#[derive(Default)]
struct Recorder(Mutex<Record>);

#[derive(Default)]
struct Record {
    changed: bool,
    summary: String,
    diff: String,
    changes: Vec<Value>,
    warnings: Vec<String>,
    bootstrap_file: Option<PathBuf>,
}

impl Record {
    fn add(&mut self, plan: &Plan) {
        self.summary = plan.summary();
        self.warnings.extend(plan.warnings.iter().cloned());
        if !plan.is_empty() {
            self.diff = format!("{plan}\n");
            self.changes = plan.steps.iter().map(plan::Step::to_json).collect();
        }
    }
}

impl Operator for Recorder {
    fn tell(&self, event: Event<'_>) {
        let mut record = self.0.lock();
        match event {
            Event::Planned(plan) => record.add(plan),
            Event::Bootstrapped(path) => {
                (record.changed, record.bootstrap_file) = (true, Some(path.to_owned()))
            }
            Event::Wrote { .. } | Event::Copied { .. } | Event::HandedOver(_) => {
                record.changed = true
            }
            Event::Warning(text) => record.warnings.push(text),
            Event::Waiting(_) | Event::Finished { .. } => {}
        }
    }

    fn approves(&self, _question: &str) -> Result<bool> {
        Ok(true)
    }

    fn is_present(&self) -> bool {
        false
    }
}
