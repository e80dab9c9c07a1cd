//! `palisade reach`.

mod consul;
mod illumio;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use palisade_access::Outcome;
use palisade_access::reach::{Answer, Denials};
use palisade_output::{AnsiColor, highlight, print_styled, report_error, say};

use super::ERROR;

const ALLOWED: u8 = 0;
const DENIED: u8 = 1;

const DEPENDS: u8 = 3;

#[derive(Subcommand)]
pub enum Reach {
    /// Between services of a Consul mesh
    Consul(Box<consul::Arguments>),
    /// Between Illumio workloads or addresses
    Illumio(illumio::Arguments),
}

#[derive(Args)]
struct Output {
    /// If the source or destination matches many, also list the pairs that are denied
    #[arg(long)]
    all: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

impl Reach {
    /// Scripts read 1 as "denied", so an error has a code of its own.
    pub fn run(self) -> ExitCode {
        let (answer, output) = match &self {
            Self::Consul(it) => (it.answer(), &it.output),
            Self::Illumio(it) => (it.answer(), &it.output),
        };
        report_error(answer.map(|answer| ExitCode::from(output.print(answer))), ERROR)
    }
}

impl Output {
    fn denials(&self) -> Denials {
        if self.all { Denials::Listed } else { Denials::Counted }
    }

    /// Gives the exit code.
    fn print(&self, answer: Answer) -> u8 {
        let (code, colour) = match answer.outcome {
            Outcome::Allowed => (ALLOWED, AnsiColor::Green),
            Outcome::Denied => (DENIED, AnsiColor::Red),
            Outcome::Partial | Outcome::Unknown => (DEPENDS, AnsiColor::Yellow),
        };
        if self.json {
            say(format!("{:#}", answer.into_json()));
        } else {
            print_styled(&answer.text(|word| highlight(colour, word)));
        }
        code
    }
}
