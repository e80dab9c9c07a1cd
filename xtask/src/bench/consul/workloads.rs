//! The configurations that are measured.

use std::fmt;

use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::Value;

pub struct Workload {
    name: &'static str,
    pub size: usize,
    pub noun: &'static str,
    /// The size counts parts of one resource.
    pub is_one_resource: bool,
    pub config: fn(usize) -> String,
    /// Where upstream needs another.
    pub upstream_config: Option<fn(usize) -> String>,
    pub phases: &'static [Phase],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Apply,
    Plan,
    ChangeOne,
}

#[derive(Args)]
pub struct Selection {
    /// Only these workloads
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|it| it.name)))]
    workloads: Vec<String>,
}

const WORKLOADS: &[Workload] = &[
    Workload { is_one_resource: true, ..workload("one", 1, "policy", policies) },
    workload("entries", 500, "config entries", entries),
    workload("intentions", 1000, "`consul_intention`", intentions),
    Workload {
        upstream_config: Some(intentions),
        ..workload("sources", 1000, "`consul_service_intention`", sources)
    },
    workload("tokens", 1000, "policies and tokens", policies_and_tokens),
    Workload {
        is_one_resource: true,
        phases: &[Phase::Apply, Phase::ChangeOne],
        ..workload("keys", 5000, "keys", keys)
    },
];

const fn workload(
    name: &'static str,
    size: usize,
    noun: &'static str,
    config: fn(usize) -> String,
) -> Workload {
    let phases = &[Phase::Apply, Phase::Plan];
    Workload { name, size, noun, is_one_resource: false, config, upstream_config: None, phases }
}

impl Selection {
    pub fn workloads(&self) -> impl Iterator<Item = &'static Workload> {
        let is_named = |name: &str| self.workloads.iter().any(|it| it == name);
        WORKLOADS.iter().filter(move |it| self.workloads.is_empty() || is_named(it.name))
    }
}

impl Phase {
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Apply => &["apply", "-auto-approve"],
            Self::Plan => &["plan", "-detailed-exitcode"],
            Self::ChangeOne => &["apply", "-auto-approve", "-var=first=changed"],
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Apply => "Apply",
            Self::Plan => "No-change plan",
            Self::ChangeOne => "Change one",
        })
    }
}

fn policies(count: usize) -> String {
    format!(
        r#"
resource "consul_acl_policy" "p" {{
  count = {count}
  name  = "p-${{count.index}}"
  rules = "service \"s-${{count.index}}\" {{ policy = \"write\" }}"
}}
"#
    )
}

fn policies_and_tokens(together: usize) -> String {
    let count = together / 2;
    let policies = policies(count);
    format!(
        r#"{policies}
resource "consul_acl_token" "t" {{
  count       = {count}
  description = "t-${{count.index}}"
  policies    = [consul_acl_policy.p[count.index].name]
}}
"#
    )
}

/// Without the empty objects, upstream's plan is never empty.
fn entries(count: usize) -> String {
    format!(
        r#"
resource "consul_config_entry" "c" {{
  count       = {count}
  kind        = "service-defaults"
  name        = "s-${{count.index}}"
  config_json = jsonencode({{ Protocol = "http", Expose = {{}}, MeshGateway = {{}}, TransparentProxy = {{}} }})
}}
"#
    )
}

fn intentions(count: usize) -> String {
    on_ten_destinations("consul_intention", count)
}

fn sources(count: usize) -> String {
    on_ten_destinations("consul_service_intention", count)
}

fn on_ten_destinations(type_name: &str, count: usize) -> String {
    format!(
        r#"
resource "{type_name}" "i" {{
  count            = {count}
  source_name      = "src-${{count.index}}"
  destination_name = "dst-${{count.index % 10}}"
  action           = "allow"
}}
"#
    )
}

fn keys(count: usize) -> String {
    let keys: Value = (0..count).map(|n| (format!("k{n}"), format!("value-{n}"))).collect();
    format!(
        r#"
variable "first" {{ default = "original" }}

resource "consul_key_prefix" "k" {{
  path_prefix = "bench/"
  subkeys     = merge({keys}, {{ k0 = var.first }})
}}
"#
    )
}
