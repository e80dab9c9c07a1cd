//! `palisade reach illumio`.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use clap::Args;
use clap::builder::styling::AnsiColor;
use palisade_illumio::Client;
use palisade_illumio::reach::{Decision, Effect, Estate, Flow, Match, Outcome, Verdict};

#[derive(Args)]
#[command(
    after_help = "The PCE is named by the ILLUMIO_* variables. The exit code is 0 if the flow is allowed, \
                        1 if it is blocked, 2 on an error, and 3 if it depends on more than addresses and ports."
)]
pub struct Question {
    /// Who opens the connection: a workload's name, hostname or href, or an IP address
    source: String,
    /// Who accepts it
    destination: String,
    /// The destination port
    #[arg(long)]
    port: u16,
    /// tcp, udp, or an IANA protocol number
    #[arg(long, default_value = "tcp", value_parser = protocol)]
    protocol: u8,
    /// Ask the draft policy, with everyone's pending changes, in place of the active one
    #[arg(long)]
    draft: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

fn protocol(text: &str) -> Result<u8, &'static str> {
    match text.to_lowercase().as_str() {
        "tcp" => Ok(6),
        "udp" => Ok(17),
        number => number.parse().map_err(|_| "give tcp, udp, or a number from 0 to 255"),
    }
}

impl Question {
    pub fn answer(self) -> Result<u8> {
        let pce = Client::from_environment()?;
        if std::io::stderr().is_terminal() {
            eprintln!("Reading the {} policy and the workloads...", self.version());
        }
        let estate = Estate::load(&pce, self.version())?;
        let (source, destination) =
            (estate.endpoint(&self.source)?, estate.endpoint(&self.destination)?);
        let verdict =
            estate.verdict(&Flow { source, destination, protocol: self.protocol, port: self.port });
        let mut out = anstream::stdout();
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&verdict)?)?;
        } else {
            self.explain(&mut out, &verdict)?;
        }
        Ok(match verdict.outcome {
            Outcome::Allowed => super::ALLOWED,
            Outcome::Blocked => super::DENIED,
            Outcome::Depends => super::DEPENDS,
        })
    }

    fn version(&self) -> &'static str {
        if self.draft { "draft" } else { "active" }
    }

    fn explain(&self, out: &mut impl Write, verdict: &Verdict) -> Result<()> {
        let Verdict { outcome, source, destination, matches, assumptions } = verdict;
        let (word, colour) = match outcome {
            Outcome::Allowed => ("Allowed", AnsiColor::Green),
            Outcome::Blocked => ("Blocked", AnsiColor::Red),
            Outcome::Depends => ("It depends", AnsiColor::Yellow),
        };
        let protocol = match self.protocol {
            6 => "TCP".to_owned(),
            17 => "UDP".to_owned(),
            number => format!("protocol {number}"),
        };
        let (style, port, version) = (colour.on_default().bold(), self.port, self.version());
        writeln!(
            out,
            "{style}{word}{style:#}: {:?} to {:?} on {protocol} {port}, by the {version} policy.\n",
            source.name, destination.name
        )?;
        for end in [source, destination] {
            writeln!(out, "  {:?} {}", end.name, conduct(end, matches))?;
        }
        writeln!(
            out,
            "\n{}",
            if matches.is_empty() {
                "No rule describes this flow."
            } else {
                "Rules that describe this flow, strongest first:"
            }
        )?;
        for rule in matches {
            let description =
                Some(&rule.description).filter(|it| !it.is_empty()).map(|it| format!(" {it:?}"));
            let condition = rule.condition.map(|condition| format!(", only if {condition}"));
            writeln!(
                out,
                "  {}{}{}\n    {}",
                title(rule),
                description.unwrap_or_default(),
                condition.unwrap_or_default(),
                rule.href
            )?;
        }
        for (index, assumption) in assumptions.iter().enumerate() {
            writeln!(out, "{}This assumes that {assumption}.", if index == 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

fn conduct(end: &Decision, matches: &[Match]) -> String {
    let rule = matches.iter().find(|rule| Some(&rule.href) == end.rule.as_ref());
    let verb = if end.blocks { "blocks" } else { "passes" };
    match (end.mode.as_deref(), rule) {
        (None, _) => "has no VEN at work, and enforces nothing.".to_owned(),
        (Some(mode), Some(rule)) => format!("({mode}) {verb} it by the {}.", title(rule)),
        (Some(mode @ "full"), None) => {
            format!("({mode}) blocks it, since none of its rules allows it.")
        }
        (Some(mode @ "selective"), None) => {
            format!("({mode}) passes it, since none of its rules blocks it.")
        }
        (Some(mode), None) => format!("({mode}) blocks nothing."),
    }
}

fn title(rule: &Match) -> String {
    let kind = match rule.effect {
        Effect::OverrideDeny => "override deny rule in",
        Effect::Allow => "allow rule in",
        Effect::Deny => "deny rule in",
        Effect::Boundary => "enforcement boundary",
    };
    format!("{kind} {:?}", rule.name)
}
