//! What the types that not every Consul has do alike.

use std::time::Duration;

use anyhow::{Error, Result};
use palisade_http::{Backoff, Request};
use palisade_model::{Codec, Json};

use crate::Consul;

pub const ENTERPRISE: &str = "Consul Enterprise";

const DELETION_BUDGET: Duration = Duration::from_secs(120);

/// A timestamp as upstream's states hold it, such as `2027-01-02 03:04:05 +0000 UTC`.
pub const GO_TIME: Codec = Codec {
    encode: |json| json,
    decode: |json| {
        let instant = json.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
        instant.map_or(json, |it| it.strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string().into())
    },
};

/// Explains the bare 404 of a server that lacks an endpoint.
pub fn needs(server: &'static str) -> impl Fn(Error) -> Error {
    move |error| match error.downcast_ref::<palisade_http::Error>() {
        Some(cause) if cause.is_not_found() && cause.text().is_empty() => {
            error.context(format!("this needs {server}"))
        }
        _ => error,
    }
}

/// Lists what is not on its way out.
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
    match delete.send() {
        Err(error) if error.is_not_found() => return Ok(()),
        outcome => outcome?,
    };
    for wait in Backoff::new(Duration::from_millis(100), Duration::from_secs(2), DELETION_BUDGET) {
        if read.find::<Json>()?.is_none() {
            break;
        }
        consul.http.pause(wait)?;
    }
    Ok(())
}
