//! Asks Consul whether the caller has some rights.

use anyhow::{Result, ensure};
use palisade_http::{Method, Proof};
use palisade_model::Json;
use palisade_rules::Right;
use serde_json::json;

use super::Route;

/// Whether the caller has all of `rights`. Any token may ask.
pub fn authorize(route: Route, rights: &[Right]) -> Result<bool> {
    let question = |it: &Right| json!({"Resource": it.resource.noun(), "Segment": it.name, "Access": it.access.name()});
    let request = route.request(Method::POST, "/v1/internal/acl/authorize");
    let request = request.json(&Json::from_iter(rights.iter().map(question)));
    let answers: Vec<Json> =
        request.proven_by(Proof::Judged(|it| it.body.starts_with(b"["))).fetch()?;
    ensure!(
        answers.len() == rights.len(),
        "Consul did not answer every question about the token's rights"
    );
    Ok(answers.iter().all(|it| it["Allow"] == true))
}
