//! What the commands that judge a plan share.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_access::Secrets;
use palisade_access::review::Reading;

const MAX_PLAN_MEGABYTES: u64 = 512;

#[derive(Args)]
pub struct PlanFlags {
    /// Ask no server, and go by the plan alone
    #[arg(long, requires = "plan")]
    offline: bool,
    /// Where the plan does not name its server, take it to be the one that the environment names
    #[arg(long, conflicts_with = "offline")]
    trust_environment: bool,
    /// Show header values in examples, though they may be secrets
    #[arg(long)]
    show_header_values: bool,
}

impl PlanFlags {
    pub fn reading(&self) -> Reading {
        match (self.offline, self.trust_environment) {
            (true, _) => Reading::Offline,
            (_, true) => Reading::TrustingEnvironment,
            _ => Reading::AsPlanned,
        }
    }

    pub fn secrets(&self) -> Secrets {
        if self.show_header_values { Secrets::Shown } else { Secrets::Hidden }
    }
}

/// The text of a plan, or with `-` of standard input. PowerShell's `>` writes UTF-16 with a byte order mark.
pub fn read_plan(path: &Path) -> Result<String> {
    let input: Box<dyn Read> =
        if path.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (mut bytes, mut limited) = (Vec::new(), input.take(MAX_PLAN_MEGABYTES << 20));
    limited.read_to_end(&mut bytes)?;
    ensure!(limited.limit() > 0, "it is larger than {MAX_PLAN_MEGABYTES} MB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
