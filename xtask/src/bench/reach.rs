//! Time and memory of `reach`, `export`, `review`, `map` and `verify` on a large mesh, on loopback.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use palisade_testkit::{Consul, Project};
use serde_json::{Value, json};

use super::acl::measure;

const SOURCES_EACH: usize = 5;

const ONE_GRANT: &str = r#"
resource "consul_service_intention" "grant" {
  source_name      = "newcomer"
  destination_name = "service-0"
  action           = "allow"
}"#;

#[derive(Args)]
pub struct Reach {
    /// How many intentions the mesh has, and how many more the reviewed plan creates
    #[arg(long, default_value_t = 10_000)]
    intentions: usize,
    /// How many guardrails are verified
    #[arg(long, default_value_t = 1000)]
    guardrails: usize,
}

impl Reach {
    pub fn run(self, binary: &Path) -> Result<()> {
        let services = self.intentions.div_ceil(SOURCES_EACH).max(SOURCES_EACH);
        let consul = Consul::modern();
        for destination in 0..services {
            let source =
                |step| json!({"Name": service((destination + step) % services), "Action": "allow"});
            let sources: Value = (1..=SOURCES_EACH).map(source).collect();
            consul.put("/v1/config", &json!({"Kind": "service-intentions", "Name": service(destination), "Sources": sources}));
        }
        let project = consul.project();
        project.use_binary(palisade_testkit::Provider::CONSUL, binary);
        write_plan(&project, self.intentions, services)?;
        project.write("guardrails.yaml", &guardrails(self.guardrails, services));

        println!("{} intentions among {services} services.\n", services * SOURCES_EACH);
        println!("| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|");
        for command in [
            "reach consul service-1 service-0",
            "export consul --out estate",
            "review plan.json",
            "map consul --out map.html",
            "verify guardrails.yaml",
        ] {
            measure(
                &format!("`{command}`"),
                &project,
                binary,
                &command.split(' ').collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }
}

fn service(number: usize) -> String {
    format!("service-{number}")
}

/// All of them hold, so that every one has to be proved. One in a hundred follows chains.
fn guardrails(count: usize, services: usize) -> String {
    let guardrail = |number: usize| {
        let [to, caller, stranger] =
            [0, 1, SOURCES_EACH + 1].map(|step| service((number + step) % services));
        let callers: Vec<_> =
            (1..=SOURCES_EACH).map(|step| service((number + step) % services)).collect();
        let (key, calls) = match number % 4 {
            _ if number % 100 == 99 => {
                ("never", json!({"from": "dmz-*", "to": to, "chains": true}))
            }
            0 => ("never", json!({"from": format!("dmz-{number}-*"), "to": [to, "service-1*"]})),
            1 => ("only", json!({"from": callers, "to": to})),
            2 => (
                "never",
                json!({"from": stranger, "to": to, "method": "POST", "path_prefix": format!("/admin/{number}")}),
            ),
            _ => ("always", json!({"from": caller, "to": to})),
        };
        format!("  - name: guardrail {number}\n    {key}: {calls}\n")
    };
    format!("guardrails:\n{}", (0..count).map(guardrail).collect::<String>())
}

/// Repeats the change of a real plan, since Terraform would take minutes to plan them all.
fn write_plan(project: &Project, changes: usize, services: usize) -> Result<()> {
    project.config(ONE_GRANT).run(&["plan", "-out=tfplan"]).expect_success();
    let mut plan: Value = serde_json::from_str(&project.run(&["show", "-json", "tfplan"]).stdout)?;
    for (list, values) in [
        ("/resource_changes", "/change/after"),
        ("/planned_values/root_module/resources", "/values"),
    ] {
        let list = plan.pointer_mut(list).context("the plan is empty")?;
        let copy = |number: usize| {
            let mut resource = list.get(0)?.clone();
            resource["address"] = format!("consul_service_intention.grant[{number}]").into();
            let values = resource.pointer_mut(values)?;
            values["source_name"] = format!("newcomer-{}", number / services).into();
            values["destination_name"] = service(number % services).into();
            Some(resource)
        };
        *list = (0..changes).map(copy).collect::<Option<_>>().context("the plan has no values")?;
    }
    project.write("plan.json", &plan.to_string());
    Ok(())
}
