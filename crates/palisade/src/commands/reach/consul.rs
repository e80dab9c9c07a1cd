//! `palisade reach consul`.

use anyhow::Result;
use clap::Args;
use palisade_access::reach::Answer;
use palisade_consul::access::{End, HttpRequest, Question, Service};

use super::Output;
use crate::commands::mesh::MeshFlags;
use palisade_output::reading;

#[derive(Args)]
#[command(
    after_help = "The exit code is 0 if the call is allowed, 1 if it is denied, 2 on an error, and 3 if it \
                  depends on the request or on something that could not be read. With * in a name, it is \
                  0 if any of the calls is allowed, and 1 if all are denied."
)]
pub struct Arguments {
    /// The caller: NAME or [PARTITION/]NAMESPACE/NAME, perhaps after peer:PEER/. A * in NAME matches any text
    source: String,
    /// The service that is called. A * matches any text
    destination: String,
    /// The request's HTTP method
    #[arg(long)]
    method: Option<String>,
    /// The request's path
    #[arg(long, value_parser = path)]
    path: Option<String>,
    /// One of the request's headers; may be repeated. If --method and --path are given too, the
    /// request is taken to have only these headers and those that every request has
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = header)]
    headers: Vec<(String, String)>,
    #[command(flatten)]
    pub(super) output: Output,
    #[command(flatten)]
    mesh: MeshFlags,
}

fn path(text: &str) -> Result<String, &'static str> {
    if text.starts_with('/') { Ok(text.into()) } else { Err("a path starts with /") }
}

/// A name such as `:authority` begins with a colon.
fn header(text: &str) -> Result<(String, String), &'static str> {
    let (colon, rest) = text.strip_prefix(':').map_or(("", text), |rest| (":", rest));
    let (name, value) = rest.split_once([':', '=']).ok_or("write it as 'NAME: VALUE'")?;
    Ok((format!("{colon}{}", name.trim()), value.trim().into()))
}

impl Arguments {
    pub fn answer(&self) -> Result<Answer> {
        let consul = self.mesh.connect()?;
        reading("the intentions");
        let home = Service::home(&consul)?;
        let question = Question {
            source: End::parse(&self.source, &home)?,
            destination: End::parse(&self.destination, &home)?,
            request: HttpRequest {
                method: self.method.clone(),
                path: self.path.clone(),
                headers: self.headers.clone(),
            },
            default_policy: self.mesh.default_policy(),
            denials: self.output.denials(),
        };
        Ok(question.ask(&consul)?.answer)
    }
}
