//! `palisade reach consul`.

use std::io::Write;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::styling::AnsiColor;
use palisade_access::printable;
use palisade_consul::mesh::reach::{HttpRequest, Mesh, Outcome, Rule, Service, Verdict, describe};
use serde_json::json;

use crate::commands::mesh::MeshFlags;

#[derive(Args)]
#[command(
    after_help = "The exit code is 0 if the call is allowed, 1 if it is denied, 2 on an error, \
                        and 3 if it depends on the request."
)]
pub struct Question {
    /// The caller: NAME or [PARTITION/]NAMESPACE/NAME, perhaps after peer:PEER/
    source: String,
    /// The service that is called
    destination: String,
    /// The request's HTTP method
    #[arg(long)]
    method: Option<String>,
    /// The request's path
    #[arg(long, value_parser = path)]
    path: Option<String>,
    /// One of the request's headers; may be repeated. With a method and a path, it has no others
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = header)]
    headers: Vec<(String, String)>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mesh: MeshFlags,
}

fn path(text: &str) -> Result<String, &'static str> {
    if text.starts_with('/') { Ok(text.into()) } else { Err("a path starts with /") }
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once([':', '=']).ok_or("write it as 'NAME: VALUE'")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Question {
    pub fn answer(self) -> Result<u8> {
        let consul = self.mesh.connect()?;
        let (source, destination) =
            (Service::named(&self.source, &consul)?, Service::named(&self.destination, &consul)?);
        let mesh = self.mesh.settled(Mesh::around(&consul, &destination)?);
        let request = HttpRequest { method: self.method, path: self.path, headers: self.headers };
        let verdict = mesh.verdict(&source, &destination, &request);
        let (code, word, colour) = match verdict.outcome {
            Outcome::Allowed => (super::ALLOWED, "Allowed", AnsiColor::Green),
            Outcome::Denied => (super::DENIED, "Denied", AnsiColor::Red),
            Outcome::Depends => (super::DEPENDS, "Depends on the request", AnsiColor::Yellow),
            Outcome::Unknown => bail!(
                "the default policy decides, and the token may not read it; give --default-policy"
            ),
        };
        let default = mesh.allows_by_default.map(|allows| if allows { "allow" } else { "deny" });
        let through_group = |it: &&Rule| {
            let named = it.source.id();
            !named.sameness_group.is_empty()
                && (it.source.is_wildcard() || named.name == source.id().name)
                && it.source != source
        };
        let unresolved: Vec<_> = mesh.covering(&destination).filter(through_group).collect();

        let mut out = anstream::stdout();
        if self.json {
            let mut report = json!({"source": source, "destination": destination, "default_policy": default, "unresolved": unresolved});
            if let (Some(report), serde_json::Value::Object(verdict)) =
                (report.as_object_mut(), json!(verdict))
            {
                report.extend(verdict);
            }
            writeln!(out, "{report:#}")?;
        } else {
            let style = colour.on_default().bold();
            writeln!(
                out,
                "{style}{word}{style:#}: {}",
                printable(&format!("{source} => {destination}"))
            )?;
            let caveats = unresolved
                .iter()
                .map(|it| format!("not counted, since the group's members are not read: {it}"));
            for line in reasons(&verdict, default.unwrap_or("unknown")).into_iter().chain(caveats) {
                writeln!(out, "  {}", printable(&line))?;
            }
        }
        Ok(code)
    }
}

fn reasons(verdict: &Verdict, default: &str) -> Vec<String> {
    let Some(rule) = verdict.intention else {
        return vec![format!("no intention matches, and the default policy is {default}")];
    };
    let cite = |rule: &Rule| match rule.description.as_str() {
        "" => format!("{rule}, precedence {}", rule.precedence()),
        description => format!("{rule}, precedence {}: {description}", rule.precedence()),
    };
    let mut lines = vec![format!("decided by {}", cite(rule))];
    for (number, permission) in (1..).zip(rule.effect.permissions()) {
        let mark = if verdict.permission == Some(number) { "  <- matches" } else { "" };
        lines.push(format!("  {number}. {}{mark}", describe(permission)));
    }
    if !rule.effect.permissions().is_empty() && verdict.permission.is_none() {
        lines.push(format!("  any other request gets the default policy, {default}"));
    }
    lines.extend(verdict.shadowed.iter().map(|it| format!("shadows    {}", cite(it))));
    lines
}
