//! `palisade reach`.

mod consul;
mod illumio;

use std::process::ExitCode;

use clap::Subcommand;

const ALLOWED: u8 = 0;
const DENIED: u8 = 1;
const ERROR: u8 = 2;
const DEPENDS: u8 = 3;

#[derive(Subcommand)]
pub enum Reach {
    /// Between two services of a Consul mesh
    Consul(Box<consul::Question>),
    /// Between two Illumio workloads or addresses
    Illumio(illumio::Question),
}

impl Reach {
    /// Scripts read 1 as "denied", so an error has a code of its own.
    pub fn run(self) -> ExitCode {
        let code = match self {
            Self::Consul(question) => question.answer(),
            Self::Illumio(question) => question.answer(),
        };
        ExitCode::from(code.unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ERROR
        }))
    }
}
