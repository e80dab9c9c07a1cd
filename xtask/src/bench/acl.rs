//! CPU time, wall time and memory of `palisade acl` against a real Consul on loopback.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_testkit::tools::python_environment;
use palisade_testkit::{Consul, Project};
use serde_json::{Value, json};

/// The PyPI package that bundles ansible-core 2.19 with community.general 11.
const ANSIBLE_VERSION: &str = "12.3.0";

/// Runs its arguments, then prints their wall seconds, CPU seconds and peak memory in MB.
const METER: &str = "
import os, subprocess, sys, time
start = time.monotonic()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
unit = 1 if sys.platform == 'darwin' else 1024
print(time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * unit / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
";

#[derive(Args)]
pub struct Acl {
    /// How many policies, and as many tokens, both tools create; 0 leaves the comparison out
    #[arg(long, default_value_t = 100)]
    compared: usize,
    /// How many policies, and as many tokens, Palisade alone handles
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
}

impl Acl {
    pub fn run(self, binary: &Path) -> Result<()> {
        println!("| Run | Wall (s) | CPU (s) | Peak memory (MB) |\n|---|--:|--:|--:|");
        for &size in &self.sizes {
            let (_consul, project) = cluster(size);
            measure(
                &format!("Apply, {size} of each"),
                &project,
                binary,
                &["acl", "apply", "--auto-approve", "acl.yaml"],
            )?;
            measure(
                &format!("No-change plan, {size} of each"),
                &project,
                binary,
                &["acl", "plan", "--detailed-exitcode", "acl.yaml"],
            )?;
            let question = ["acl", "who-can", "read", "key", "s7/config"];
            measure(&format!("who-can, {size} of each"), &project, binary, &question)?;
            let of_files = [&question[..], &["--files", "acl.yaml"]].concat();
            measure(&format!("who-can --files, {size} of each"), &project, binary, &of_files)?;
        }
        if self.compared > 0 { compare(self.compared, binary) } else { Ok(()) }
    }
}

/// Both run under the same ansible-playbook, which so counts against Palisade too.
fn compare(size: usize, binary: &Path) -> Result<()> {
    let playbook = python_environment("ansible", ANSIBLE_VERSION)?.join("ansible-playbook");
    let mut cpu = Vec::new();
    for tool in ["community.general", "Palisade as a module", "Palisade"] {
        let (consul, project) = cluster(size);
        let project = project.env("ANSIBLE_PIPELINING", "true").env("LC_ALL", "C.UTF-8");
        let tasks = if tool == "community.general" {
            general_tasks(&consul, size)
        } else {
            json!([{"palisade": {"path": "acl.yaml"}}])
        };
        project.write(
            "play.yml",
            &json!([{"hosts": "localhost", "gather_facts": false, "tasks": tasks}]).to_string(),
        );
        std::fs::create_dir(project.dir().join("library"))?;
        std::fs::copy(binary, project.dir().join("library/palisade"))?;
        let (program, arguments) = match tool {
            "Palisade" => (binary, &["acl", "apply", "--auto-approve", "acl.yaml"][..]),
            _ => (playbook.as_path(), &["play.yml"][..]),
        };
        cpu.push((
            tool,
            measure(&format!("{tool}: create {size} of each"), &project, program, arguments)?,
        ));
        let created = consul.get("/v1/acl/tokens").as_array().map_or(0, Vec::len);
        ensure!(created == size + 2, "{tool} left {created} tokens");
    }
    if let [(_, baseline), ours @ ..] = cpu.as_slice() {
        println!();
        for (tool, seconds) in ours {
            let factor = baseline / seconds;
            println!("{tool} takes 1/{factor:.0} of the CPU time of community.general.");
        }
    }
    Ok(())
}

/// An empty server, and a folder whose `acl.yaml` has tokens with chosen ids and one policy each.
fn cluster(size: usize) -> (Consul, Project) {
    let consul = Consul::options().persistent().start();
    let project = consul.project();
    let list = |item: fn(usize) -> Value| {
        (0..size).map(|n| format!("- {}\n", item(n))).collect::<String>()
    };
    project.write("acl.yaml", &format!("policies:\n{}tokens:\n{}", list(policy), list(token)));
    (consul, project)
}

fn policy(n: usize) -> Value {
    let rules = format!(
        "service \"s{n}\" {{ policy = \"write\" }}\nkey_prefix \"s{n}/\" {{ policy = \"read\" }}\n"
    );
    json!({"name": format!("s{n}"), "rules": rules})
}

fn token(n: usize) -> Value {
    json!({
        "accessor_id": format!("aaaaaaaa-0000-4000-8000-{n:012}"),
        "secret_id": format!("bbbbbbbb-0000-4000-8000-{n:012}"),
        "description": format!("s{n}"),
        "policies": [{"name": format!("s{n}")}],
    })
}

fn general_tasks(consul: &Consul, size: usize) -> Value {
    let task = |module: &str, item: fn(usize) -> Value| {
        let keys =
            item(0).as_object().into_iter().flat_map(|it| it.keys().cloned()).collect::<Vec<_>>();
        let connection = [
            ("host", "127.0.0.1"),
            ("port", consul.url().rsplit(':').next().unwrap_or_default()),
            ("token", palisade_testkit::consul::MANAGEMENT_TOKEN),
        ];
        let arguments = keys.iter().map(|key| (key.as_str(), format!("{{{{ item.{key} }}}}")));
        let arguments: Value =
            arguments.chain(connection.map(|(key, value)| (key, value.to_owned()))).collect();
        json!({format!("community.general.{module}"): arguments, "loop": (0..size).map(item).collect::<Value>()})
    };
    json!([task("consul_policy", policy), task("consul_token", token)])
}

/// Prints a row, and returns the CPU seconds. Consul's own work is not counted.
pub(super) fn measure(
    name: &str,
    project: &Project,
    program: &Path,
    arguments: &[&str],
) -> Result<f64> {
    let output = project
        .program(Path::new("python3"))
        .args(["-c", METER])
        .arg(program)
        .args(arguments)
        .output()?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
    let figures = String::from_utf8(output.stdout)?
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<Vec<f64>, _>>()?;
    let [wall, cpu, memory] = figures[..] else { anyhow::bail!("{name} gave no figures") };
    println!("| {name} | {wall:.2} | {cpu:.2} | {memory:.0} |");
    Ok(cpu)
}
