//! `cargo xtask demo`: three teams grant access to one destination from separate states, and a
//! guardrail stops a fourth.

use anyhow::{Result, ensure};
use palisade_testkit::tools::Tool;
use palisade_testkit::{Consul, Run, example};

const TEAMS: [&str; 3] = ["billing", "search", "admin"];
/// One that is still granted at the end, and the one that was destroyed.
const PATHS: [(&str, &str); 2] = [("promtail-search", "loki"), ("promtail-billing", "loki")];

pub fn run() -> Result<()> {
    crate::run(&mut crate::cargo(&["build", "--package", "palisade"]))?;
    Tool::Terraform.locate()?;
    Tool::Consul.locate()?;

    let consul = Consul::start();
    let agent = consul.get("/v1/agent/self");
    let version = agent["Config"]["Version"].as_str().unwrap_or_default();
    println!("A throw-away Consul {version} is at {}, and denies by default.\n", consul.url());

    println!("Three teams apply at the same time, each with its own state:");
    let projects = TEAMS.map(|team| {
        let project = consul.project();
        project.config(&example(&format!("shared-destination/{team}")));
        project
    });
    let applies = projects.each_ref().map(|project| project.spawn(&["apply", "-auto-approve"]));
    for (team, apply) in TEAMS.into_iter().zip(applies) {
        report(team, &apply.wait(), "Apply complete")?;
    }
    show_grants(&consul);

    println!("\nEach team plans again:");
    for (team, project) in TEAMS.into_iter().zip(&projects) {
        report(team, &project.run(&["plan", "-detailed-exitcode"]), "No changes")?;
    }

    let [billing, ..] = &projects;
    println!("\nOne team destroys its state:");
    report("billing", &billing.run(&["destroy", "-auto-approve"]), "Destroy complete")?;
    show_grants(&consul);

    for (source, destination) in PATHS {
        println!("\n$ palisade reach consul {source} {destination}");
        let run = billing.palisade(&["reach", "consul", source, destination]);
        ensure!(matches!(run.code, Some(0 | 1)), "{run}");
        print!("{}", run.stdout);
    }
    let page = palisade_testkit::repository().join("target").join("map.html");
    std::fs::create_dir_all(page.with_file_name(""))?;
    println!("\n$ palisade map consul --out target/map.html");
    let run = billing.palisade(&["map", "consul", "--out", &page.to_string_lossy()]);
    ensure!(run.succeeded(), "{run}");
    print!("{}", run.stdout);

    stop_a_plan(&consul)?;

    println!(
        "\nThe files are in examples/shared-destination/ and examples/guardrails/. Nothing is left running."
    );
    Ok(())
}

fn stop_a_plan(consul: &Consul) -> Result<()> {
    println!("\nAnother team plans `scanner => *`, and the plan is held to the guardrails:");
    let (project, folder) =
        (consul.project(), palisade_testkit::repository().join("examples/guardrails"));
    project.write("guardrails.yaml", &std::fs::read_to_string(folder.join("guardrails.yaml"))?);
    report(
        "scanner",
        &project.config(&example("guardrails")).run(&["plan", "-out=tfplan"]),
        "Plan:",
    )?;
    project.write("plan.json", &project.run(&["show", "-json", "tfplan"]).stdout);
    let arguments =
        ["verify", "guardrails.yaml", "--plan", "plan.json", "--only-new", "--trust-environment"];
    println!("\n$ palisade {}", arguments.join(" "));
    let run = project.palisade(&arguments);
    ensure!(run.code == Some(1), "{run}");
    println!("{}The exit code is 1, so the plan is not applied.", run.stdout);
    Ok(())
}

/// Prints the line of a run's output that starts with `verdict`.
fn report(team: &str, run: &Run, verdict: &str) -> Result<()> {
    ensure!(run.succeeded(), "{team}:\n{run}");
    let line = run.stdout.lines().find(|line| line.starts_with(verdict));
    println!("  {team:8} {}", line.unwrap_or(&run.stdout));
    Ok(())
}

fn show_grants(consul: &Consul) {
    println!("\nConsul holds:");
    for intention in consul.get("/v1/connect/intentions").as_array().into_iter().flatten() {
        let [source, destination, action] = ["SourceName", "DestinationName", "Action"]
            .map(|field| intention[field].as_str().unwrap_or_default());
        println!("  {source:16} -> {destination:12} {action}");
    }
}
