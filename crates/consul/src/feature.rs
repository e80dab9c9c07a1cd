//! Helpers for the types that only some releases or editions of Consul have.

use std::time::Duration;

use anyhow::{Error, Result, bail};
use palisade_http::{Backoff, Proof, Request};
use palisade_model::{Codec, Json};

use crate::{Consul, Refusal, Says};

pub const ENTERPRISE: &str = "Consul Enterprise";

/// Proof of success for Enterprise writes that return no object: an empty body, or `true`.
pub const DONE: Proof =
    Proof::Judged(|it| Proof::Empty(200).is_met_by(it) || Proof::True.is_met_by(it));

const DELETION_BUDGET: Duration = Duration::from_secs(120);

/// A timestamp as upstream's states hold it, such as `2027-01-02 03:04:05 +0000 UTC`.
pub const GO_TIME: Codec = Codec {
    encode: |json| json,
    decode: |json| {
        let instant = json.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
        instant.map_or(json, |it| it.strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string().into())
    },
};

#[derive(Debug, thiserror::Error)]
#[error("this needs {0}")]
struct MissingFeature(&'static str);

/// Explains the failure of a server that lacks an endpoint, or has it turned off.
pub fn needs(server: &'static str) -> impl Fn(Error) -> Error {
    move |error| {
        let lacks_endpoint = error.downcast_ref().is_some_and(palisade_http::Error::is_no_endpoint);
        if lacks_endpoint || error.says(Refusal::PeeringDisabled) {
            error.context(MissingFeature(server))
        } else {
            error
        }
    }
}

/// Whether the cluster cannot hold any object of the kind that was asked for.
pub fn is_missing_feature(error: &Error) -> bool {
    error.is::<MissingFeature>() || error.says(Refusal::AclsDisabled)
}

/// Lists the objects that are not marked as deleted.
pub fn list_living(list: &Request, server: &'static str) -> Result<Vec<Json>> {
    let found: Option<Vec<Json>> = list.fetch().map_err(Error::from).map_err(needs(server))?;
    Ok(found.into_iter().flatten().filter(is_living).collect())
}

/// Namespaces, partitions and peerings are first marked as deleted, and removed later.
pub fn is_living(object: &Json) -> bool {
    object.get("DeletedAt").is_none_or(Json::is_null)
}

/// Deletes such an object and waits for its removal, before which its name cannot be used again.
pub fn delete_and_wait(consul: &Consul, delete: &Request, read: &Request) -> Result<()> {
    // The answer to the delete proves little. The reads that follow show whether the object is
    // gone.
    match delete.clone().proven_by(DONE).send() {
        Err(error) if !error.is_not_found() => return Err(error.into()),
        _ => {}
    }
    await_removal(consul, read)
}

/// Waits until `read` no longer finds an object that was deleted.
pub fn await_removal(consul: &Consul, read: &Request) -> Result<()> {
    let mut waits =
        Backoff::new(Duration::from_millis(100), Duration::from_secs(2), DELETION_BUDGET);
    while let Some(object) = read.find::<Json>()? {
        match waits.next() {
            Some(wait) => consul.http.pause(wait, "for Consul to finish a deletion")?,
            None if is_living(&object) => bail!("Consul took the delete, but still has the object"),
            None => break,
        }
    }
    Ok(())
}
