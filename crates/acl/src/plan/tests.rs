use std::collections::BTreeSet;

use palisade_consul::acl::{Policy, Role};
use palisade_model::Model;
use serde_json::json;

use super::*;
use crate::files;

const READ: &str = r#"key_prefix "" { policy = "read" }"#;
const WRITE: &str = r#"key_prefix "" { policy = "write" }"#;

/// A datacenter with the policy `kv`, and the role `ops` that has it.
fn cluster() -> Live {
    let policy = json!({"ID": "p1", "Name": "kv", "Rules": READ});
    let role = json!({"ID": "r1", "Name": "ops", "Policies": [{"ID": "p1", "Name": "kv"}]});
    Live {
        primary: Snapshot {
            name: "dc1".into(),
            policies: vec![Policy::from_api(&policy).unwrap()],
            roles: vec![Role::from_api(&role).unwrap()],
            ..Snapshot::default()
        },
        secondaries: Vec::new(),
        agents: BTreeSet::new(),
        default_datacenter: "dc1".into(),
        caller: "caller".into(),
        has_legacy_api: false,
        now: jiff::Timestamp::UNIX_EPOCH,
    }
}

fn steps(file: &Json, options: Options) -> Result<Vec<String>> {
    let (mut desired, mut problems) = (Desired::default(), Problems::default());
    files::load_arguments(file, &mut desired, &mut problems, |_| ());
    problems.finish()?;
    let steps = plan(&desired, &cluster(), options)?.steps;
    Ok(steps.iter().map(|it| format!("{} {}", it.action.name(), it.name)).collect())
}

fn pruning() -> Options {
    Options { prune: true, ..Options::default() }
}

#[test]
fn only_what_differs_is_written_and_links_come_after_their_targets() {
    let respelt = r#"{"key_prefix": {"": {"policy": "read"}}}"#;
    for (file, expected) in [
        (json!({"policies": [{"name": "kv", "rules": READ}]}), vec![]),
        (json!({"policies": [{"name": "kv", "rules": respelt}]}), vec![]),
        (json!({"policies": [{"name": "kv", "rules": WRITE}]}), vec!["update kv"]),
        (json!({"roles": [{"name": "ops", "policies": ["kv"]}]}), vec![]),
        (json!({"roles": [{"name": "ops", "state": "absent"}]}), vec!["delete ops"]),
        (json!({"roles": [{"name": "gone", "state": "absent"}]}), vec![]),
        (
            json!({"roles": [{"name": "ops", "policies": ["new"]}],
                   "policies": [{"name": "new", "rules": WRITE}]}),
            vec!["create new", "update ops"],
        ),
    ] {
        assert_eq!(steps(&file, Options::default()).unwrap(), expected, "{file}");
    }
}

#[test]
fn pruning_deletes_what_the_files_neither_name_nor_link() {
    for (file, expected) in [
        (json!({"policies": [{"name": "kv", "rules": READ}]}), vec!["delete ops"]),
        (json!({"roles": [{"name": "ops", "policies": ["kv"]}]}), vec![]),
    ] {
        assert_eq!(steps(&file, pruning()).unwrap(), expected, "{file}");
    }
}

#[test]
fn a_plan_that_cannot_be_right_is_refused() {
    for (file, options, cause) in [
        (json!({}), pruning(), "refusing to prune"),
        (json!({"roles": [{"name": "ops", "policies": ["lost"]}]}), Options::default(), "lost"),
    ] {
        let error = steps(&file, options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
