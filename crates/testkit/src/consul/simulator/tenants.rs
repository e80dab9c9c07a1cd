//! `/v1/namespace` and `/v1/partition`.

use serde_json::{Value, json};

use super::tenancy::Place;
use super::values::text;
use super::{Call, Outcome, Refusal, Release, indexed};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn tenants(&self, collection: &str, name: Option<&str>) -> Outcome {
        let partition = self.place()?.overruled_by(&self.request.json()).partition;
        let is_namespace = collection.starts_with("namespace");
        let folder = if is_namespace { namespaces_of(&partition) } else { "partition/".into() };
        let complete = |mut tenant: Value| {
            if is_namespace {
                tenant["Partition"] = json!(partition);
            }
            tenant
        };
        let default = || complete(json!({"Name": "default"}));
        self.objects.lock().entry(format!("{folder}default")).or_insert_with(default);

        let method = self.request.method.as_str();
        self.caller.require(&[("operator", "", if method == "GET" { "read" } else { "write" })])?;
        if method == "GET" && name.is_none() {
            return Ok(indexed(Reply::json(200, &self.objects_under(&folder).into()), 1));
        }
        let body = self.request.json();
        let path = format!("{folder}{}", name.unwrap_or(text(&body, "Name")));
        let mut objects = self.objects.lock();
        match (method, objects.get(&path)) {
            ("GET", Some(tenant)) => Ok(indexed(Reply::json(200, tenant), 1)),
            ("PUT", Some(_)) if name.is_none() => Err(Refusal::new(500, "it already exists")),
            ("GET" | "PUT", None) if name.is_some() => Err(Refusal::new(404, "not found")),
            ("PUT", _) => {
                let tenant = complete(body);
                objects.insert(path, tenant.clone());
                Ok(Reply::json(200, &tenant))
            }
            ("DELETE", _) => {
                objects.remove(&path);
                Ok(Reply::empty(200))
            }
            _ => Err(Refusal::method(method)),
        }
    }

    /// Nothing is written in a namespace or partition that was not created.
    pub(super) fn require_existing(&self, place: &Place) -> Result<(), Refusal> {
        if self.release != Release::Enterprise {
            return Ok(());
        }
        let objects = self.objects.lock();
        for (folder, name) in [
            ("partition/".to_owned(), &place.partition),
            (namespaces_of(&place.partition), &place.namespace),
        ] {
            if name != "default" && name != "*" && !objects.contains_key(&(folder + name)) {
                return Err(Refusal::new(500, format!("{name:?} does not exist")));
            }
        }
        Ok(())
    }
}

fn namespaces_of(partition: &str) -> String {
    format!("namespace/{partition}/")
}
