//! `palisade acl needs`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hcl_edit::structure::Body;
use palisade_access::plan::{Ephemeral, Plan, RootModule};
use palisade_consul::Scope;
use palisade_consul::needs::LeastPolicy;
use palisade_model::{Fields, Value};
use palisade_output::{plain, print_styled, report_error};

use super::ERROR;
use super::plans::read_plan;
use crate::install::hcl;

/// Print the least policy with which a Terraform plan can be refreshed and applied
#[derive(Args)]
#[command(after_help = "The exit code is 2 on an error.")]
pub struct Needs {
    /// The output of `terraform show -json PLAN`, or - for standard input
    plan: PathBuf,
    /// The plan's root module, as Terraform leaves ephemeral resources out of a plan [default: this folder, if it fits]
    #[arg(long, value_name = "FOLDER")]
    config: Option<PathBuf>,
    /// The provider's namespace, if its block names none (Enterprise)
    #[arg(long, value_name = "NAME", env = "CONSUL_NAMESPACE")]
    namespace: Option<String>,
    /// The provider's admin partition (Enterprise)
    #[arg(long, value_name = "NAME", env = "CONSUL_PARTITION")]
    partition: Option<String>,
}

impl Needs {
    pub fn run(&self) -> ExitCode {
        report_error(self.print(), ERROR)
    }

    fn print(&self) -> Result<ExitCode> {
        let place = || format!("cannot read {}", self.plan.display());
        let text = read_plan(&self.plan).with_context(place)?;
        let plan = Plan::parse(&text).with_context(place)?;
        let root = match &self.config {
            Some(folder) => root_module(folder, &plan)?,
            None => root_module(Path::new("."), &plan).unwrap_or_default(),
        };
        let scope = Scope {
            namespace: self.namespace.clone().unwrap_or_default(),
            partition: self.partition.clone().unwrap_or_default(),
        };
        let policy = LeastPolicy::of(&plan, &root, &scope).with_context(place)?;
        print_styled(&plain(&policy.to_string()));
        Ok(ExitCode::SUCCESS)
    }
}

/// Fails unless the folder declares the resources that the plan has.
fn root_module(folder: &Path, plan: &Plan) -> Result<RootModule> {
    let mut root = RootModule::default();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry?.path();
        let is_hidden = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        if is_hidden || path.extension().is_none_or(|it| it != "tf") {
            continue;
        }
        for block in hcl::parse(&path, &hcl::read(&path)?)?.blocks() {
            let [type_name, name] = block.labels.as_slice() else { continue };
            let (type_name, name) = (type_name.as_str().to_owned(), name.as_str().to_owned());
            match block.ident.as_str() {
                "resource" => _ = root.resources.insert(format!("{type_name}.{name}")),
                "ephemeral" => root.ephemerals.push(Ephemeral {
                    type_name,
                    name,
                    arguments: arguments(&block.body),
                }),
                _ => {}
            }
        }
    }
    ensure!(
        plan.is_of(&root),
        "the .tf files in {} do not declare the plan's resources",
        folder.display()
    );
    Ok(root)
}

/// A block's arguments. Only literal strings are known; other expressions and `dynamic` blocks are
/// not.
fn arguments(body: &Body) -> Value {
    let mut fields = Fields::new();
    for attribute in body.attributes() {
        let value = attribute.value.as_str().map_or(Value::Unknown, Value::from);
        fields.insert(attribute.key.as_str().into(), value);
    }
    for block in body.blocks() {
        match (block.ident.as_str(), block.labels.first()) {
            ("dynamic", Some(kind)) => _ = fields.insert(kind.as_str().into(), Value::Unknown),
            (kind, _) => {
                if let Value::List(blocks) =
                    fields.entry(kind.into()).or_insert(Value::List(Vec::new()))
                {
                    blocks.push(arguments(&block.body));
                }
            }
        }
    }
    Value::Map(fields)
}
