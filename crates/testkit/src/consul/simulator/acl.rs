//! `/v1/acl`: the real server keeps the objects, and the simulator the fields that it lacks.
//!
//! An object's namespace decides where it is found, and a token's is its requests' default. It
//! does not limit rights, and names are unique across namespaces.

use serde_json::{Value, json};

use super::tenancy::Place;
use super::values::{items_mut, text};
use super::{Call, Outcome, Refusal, Release};
use crate::server::{Reply, Request};

const COLLECTIONS: [&str; 5] = ["token", "policy", "role", "auth-method", "binding-rule"];
const LISTS: [&str; 5] = ["tokens", "policies", "roles", "auth-methods", "binding-rules"];
const TEMPLATES: [&str; 6] =
    ["service", "node", "dns", "nomad-server", "api-gateway", "nomad-client"];

/// Fields that came after 1.7, and the first simulated release that has each.
const ADDED: [(&str, Release); 5] = [
    ("NodeIdentities", Release::V1_16),
    ("TemplatedPolicies", Release::Newest),
    ("BindVars", Release::Newest),
    ("TokenNameFormat", Release::Newest),
    ("NamespaceRules", Release::Enterprise),
];

impl Call<'_> {
    pub(super) fn acl(&self, collection: &str, rest: Option<&str>) -> Outcome {
        if LISTS.contains(&collection) {
            return self.list_acl();
        }
        if !COLLECTIONS.contains(&collection) {
            return Ok(self.pass_on(self.request.clone()));
        }
        match self.request.method.as_str() {
            "GET" if rest == Some("self") => self.own_token(),
            "GET" => self.read_acl(collection),
            "DELETE" => self.delete_acl(collection),
            _ => self.write_acl(),
        }
    }

    /// Where the caller's token is.
    pub(super) fn home(&self) -> Place {
        let mut request = Request::new("GET", "/v1/acl/token/self");
        request.headers.clone_from(&self.request.headers);
        Place::of(&self.with_added(self.pass_on(request)).body_json())
    }

    fn own_token(&self) -> Outcome {
        let reply = self.pass_on(self.request.clone());
        if reply.status == 403 {
            return Err(missing("token"));
        }
        Ok(self.with_added(reply))
    }

    fn list_acl(&self) -> Outcome {
        let place = self.place()?;
        Ok(self.pass_on(self.request.clone()).edit_json(|found| {
            let Some(list) = found.as_array_mut() else { return };
            list.retain_mut(|object| {
                self.add_fields(object);
                place.includes(&Place::of(object))
            });
        }))
    }

    fn read_acl(&self, collection: &str) -> Outcome {
        let place = self.place()?;
        self.caller.require(&[])?;
        let request = Request { method: "GET".into(), ..self.request.clone() };
        let reply = self.with_added(self.pass_on(request));
        let is_elsewhere = reply.status == 200 && Place::of(&reply.body_json()) != place;
        if is_elsewhere || reply.status == 404 || reply.body_text().contains("ACL not found") {
            return Err(missing(collection));
        }
        Ok(reply)
    }

    /// A caller with an unknown token gets the same answer as one who names a missing object.
    fn delete_acl(&self, collection: &str) -> Outcome {
        match self.read_acl(collection) {
            Err(Refusal(reply)) if reply.body_text().contains("ACL not found") => {
                let name = collection.replace('-', " ");
                Err(Refusal::new(404, format!("Cannot find {name} to delete")))
            }
            outcome => outcome.map(|_| self.pass_on(self.request.clone())),
        }
    }

    fn write_acl(&self) -> Outcome {
        let mut body = self.request.json();
        let place = self.place()?.overruled_by(&body);
        self.require_existing(&place)?;
        let mut added = self.take_added(&mut body);
        if self.release == Release::Enterprise {
            place.fill(&mut added);
        }
        let reply = self.pass_on(self.request.clone().with_body(body.to_string()));
        if reply.status == 200 {
            self.objects.lock().insert(path_of(&reply.body_json()), added);
        }
        Ok(self.with_added(reply))
    }

    /// Moves the newer fields out of a write, and gives them as Consul answers them.
    fn take_added(&self, body: &mut Value) -> Value {
        let mut added = json!({});
        let Some(members) = body.as_object_mut() else { return added };
        for (field, _) in ADDED.iter().filter(|(_, since)| self.release >= *since) {
            if let Some(value) = members.remove(*field) {
                added[field] = value;
            }
        }
        if self.release >= Release::Newest && body["BindType"] == "templated-policy" {
            added["BindType"] = std::mem::replace(&mut body["BindType"], json!("role"));
            added["BindName"] = std::mem::replace(&mut body["BindName"], json!("templated"));
        }
        for policy in items_mut(&mut added, "/TemplatedPolicies") {
            let name = text(policy, "TemplateName").trim_start_matches("builtin/");
            let number = TEMPLATES.iter().position(|known| *known == name).unwrap_or_default() + 3;
            policy["TemplateID"] = json!(format!("00000000-0000-0000-0000-{number:012}"));
            lower_keys(policy.get_mut("TemplateVariables"));
        }
        lower_keys(added.get_mut("BindVars"));
        added
    }

    fn with_added(&self, reply: Reply) -> Reply {
        reply.edit_json(|object| self.add_fields(object))
    }

    fn add_fields(&self, object: &mut Value) {
        if let Some(added) = self.objects.lock().get(&path_of(object)) {
            crate::json::merge(object, added);
        }
        if self.release == Release::Enterprise && object.is_object() {
            Place::default().fill(object);
        }
    }
}

fn missing(collection: &str) -> Refusal {
    if collection == "token" {
        return Refusal::new(403, "token does not exist: ACL not found");
    }
    let name = collection.replace('-', " ");
    Refusal::new(404, format!("Requested {name} does not exist: ACL not found"))
}

fn path_of(object: &Value) -> String {
    let id = ["AccessorID", "ID", "Name"].into_iter().find_map(|field| object[field].as_str());
    format!("acl/{}", id.unwrap_or_default())
}

/// Consul answers a template's variables in lower case.
fn lower_keys(variables: Option<&mut Value>) {
    if let Some(Value::Object(members)) = variables {
        let given = std::mem::take(members);
        members.extend(given.into_iter().map(|(key, value)| (key.to_lowercase(), value)));
    }
}
