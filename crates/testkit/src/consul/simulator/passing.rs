//! Requests that the real server answers, in the words of the simulated release.

use serde_json::{Value, json};
use url::form_urlencoded;

use super::values::remove;
use super::{Call, Release};
use crate::server::{Reply, Request};

const UNKNOWN_PATH: &str = "Invalid URL path: not a recognized HTTP API endpoint\n";

impl Call<'_> {
    /// The real server knows no tenancy, so all namespaces share its catalog.
    pub(super) fn pass_on(&self, mut request: Request) -> Reply {
        if self.release == Release::Enterprise {
            drop_tenancy(&mut request);
        }
        let reply = self.caller.backend.send(&request);
        // Before 1.9, a missing role's 404 differs from an unknown path's only by this header.
        let is_from_endpoint = reply.header("vary").is_some();
        if reply.status == 404 && reply.body.is_empty() && !is_from_endpoint {
            return Reply::text(404, UNKNOWN_PATH);
        }
        reply
    }

    pub(super) fn describe_agent(&self) -> Reply {
        let (version, edition) = self.version();
        self.pass_on(self.request.clone()).edit_json(|agent| {
            agent["Config"]["Version"] = json!(version);
            agent["Config"]["PrimaryDatacenter"] =
                agent["DebugConfig"]["PrimaryDatacenter"].clone();
            if self.release >= Release::Newest {
                let settings = &mut agent["DebugConfig"];
                settings["Version"] = json!(version);
                settings["VersionMetadata"] = json!(edition);
                settings["DefaultIntentionPolicy"] = json!(self.site.default_intention_policy);
            }
        })
    }

    /// Any token may ask for this.
    pub(super) fn describe_build(&self) -> Reply {
        let (version, edition) = self.version();
        let version =
            if edition.is_empty() { version.into() } else { format!("{version}+{edition}") };
        Reply::json(200, &json!({"HumanVersion": version}))
    }

    /// The simulated version, and its edition.
    fn version(&self) -> (&'static str, &'static str) {
        match self.release {
            Release::V1_10 => ("1.10.9", ""),
            Release::V1_16 => ("1.16.4", ""),
            Release::Newest => ("1.22.0", ""),
            Release::Enterprise => ("1.22.0", "ent"),
        }
    }
}

pub(super) fn is_unknown_path(reply: &Reply) -> bool {
    reply.status == 404 && reply.body == UNKNOWN_PATH.as_bytes()
}

fn drop_tenancy(request: &mut Request) {
    let kept = request.params().into_iter().filter(|(name, _)| name != "ns" && name != "partition");
    request.query = form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish();
    request
        .headers
        .retain(|(name, _)| name != "x-consul-namespace" && name != "x-consul-partition");
    let mut body = request.json();
    // Do not rewrite a key's value, even if it is JSON.
    if !request.path.starts_with("/v1/kv/") && !body.is_null() {
        drop_fields(&mut body);
        request.body = body.to_string().into();
    }
}

fn drop_fields(value: &mut Value) {
    remove(value, &["Namespace", "Partition"]);
    match value {
        Value::Array(list) => list.iter_mut().for_each(drop_fields),
        Value::Object(members) => members.values_mut().for_each(drop_fields),
        _ => {}
    }
}
