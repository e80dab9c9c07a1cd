//! `palisade acl can`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use palisade_access::Outcome;
use palisade_consul::acl::{Route, authorize};
use palisade_consul::{Consul, Refusal, Says, needs};
use palisade_output::{AnsiColor, highlight, plain_line, print_styled, say};
use palisade_rules::Right;
use serde::Serialize;

use super::reason::{ASSUMED_DENY, Reason, leads_to, master_right};
use super::subject::Subject;
use super::view::Source;
use super::{ERROR, Question};

#[derive(Args)]
#[command(
    after_help = "The exit code is 0 if allowed, 1 if denied, and 2 on an error or if it cannot be told."
)]
pub struct Can {
    /// token:ACCESSOR, token:DESCRIPTION, role:NAME, policy:NAME, anonymous or self
    subject: String,
    #[command(flatten)]
    question: Question,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Answer {
    allowed: bool,
    subject: String,
    right: String,
    #[serde(flatten)]
    reason: Reason,
    notes: Vec<String>,
}

impl Can {
    pub fn run(&self) -> Result<ExitCode> {
        let (subject, right) = (Subject::parse(&self.subject)?, self.question.right()?);
        let mut answer = match self.work_out(&subject, &right) {
            Err(error) if subject == Subject::Caller && error.says(Refusal::PermissionDenied) => {
                ask_consul(&self.source.server()?.context("`self` needs a server")?, &right)?
            }
            answer => answer?,
        };
        if answer.allowed {
            answer.notes.extend(leads_to(&right));
        }
        if self.json {
            say(serde_json::to_string_pretty(&answer)?);
        } else {
            answer.print();
        }
        Ok(match answer.reason.outcome {
            Outcome::Allowed => ExitCode::SUCCESS,
            Outcome::Denied => ExitCode::FAILURE,
            Outcome::Partial | Outcome::Unknown => ExitCode::from(ERROR),
        })
    }

    fn work_out(&self, subject: &Subject, right: &Right) -> Result<Answer> {
        let mut view = self.source.open()?;
        let holder = subject.find(&mut view)?;
        view.read_rules_of(std::slice::from_ref(&holder))?;
        let reason = Reason::from(view.decide(&holder, right));
        if view.datacenter.is_none()
            && let Some(datacenter) = &reason.datacenter
        {
            ensure!(
                view.estate.home(&holder).is_some(),
                "the answer in {datacenter} differs from that elsewhere; choose one with --datacenter"
            );
        }
        let mut notes = Vec::new();
        if reason.is_implied {
            notes.push("A service rule without `intentions` gives read on them at most.".into());
        }
        if reason.is_by_default && view.assumes_deny {
            notes.push(ASSUMED_DENY.into());
        }
        if reason.outcome == Outcome::Denied {
            let master = view.decide(&holder, &master_right()).decision;
            if master.outcome() == Outcome::Allowed {
                notes.push(format!("It can give itself this right, as it has {}.", master.basis));
            } else if reason.is_by_default {
                notes.push(format!("{}.", needs::advice([right.into()])));
            }
        }
        let subject = view.estate.title(&holder).unwrap_or_default();
        let allowed = reason.outcome == Outcome::Allowed;
        Ok(Answer { allowed, subject, right: right.to_string(), reason, notes })
    }
}

/// A token that may not read its own rules can still ask Consul for the verdict.
fn ask_consul(consul: &Consul, right: &Right) -> Result<Answer> {
    let allowed = authorize(Route::from(consul), std::slice::from_ref(right))?;
    let reason = Reason {
        outcome: if allowed { Outcome::Allowed } else { Outcome::Denied },
        datacenter: Some(consul.datacenter("")?),
        reason: "Consul says so; to see the rule, ask with a token that has `acl = \"read\"`"
            .into(),
        rule: None,
        held_through: Vec::new(),
        outranks: Vec::new(),
        doubts: Vec::new(),
        is_by_default: false,
        is_implied: false,
    };
    let notes =
        if allowed { Vec::new() } else { vec![format!("{}.", needs::advice([right.into()]))] };
    Ok(Answer {
        allowed,
        subject: "the token in use".into(),
        right: right.to_string(),
        reason,
        notes,
    })
}

impl Answer {
    fn print(&self) {
        let Self { subject, right, reason, notes, .. } = self;
        let (word, colour, verb) = match reason.outcome {
            Outcome::Allowed => ("allowed", AnsiColor::Green, "may"),
            Outcome::Denied => ("denied", AnsiColor::Red, "may not"),
            Outcome::Partial | Outcome::Unknown => ("unknown", AnsiColor::Yellow, "may or may not"),
        };
        let place = reason.datacenter.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        let sentence = plain_line(&format!("{subject} {verb} {right}{place}"));
        print_styled(&format!("{}: {sentence}\n", highlight(colour, word)));
        let row = |label: &str, text: &str| say(format!("  {label:9} {}", plain_line(text)));
        match &reason.rule {
            Some(rule) => {
                row("rule", rule);
                row("through", &reason.held_through.join(" > "));
            }
            None => row("because", &reason.reason),
        }
        for citation in &reason.outranks {
            row("outranks", &citation.to_string());
        }
        for doubt in &reason.doubts {
            row("not known", doubt);
        }
        for note in notes {
            say(plain_line(note));
        }
    }
}
