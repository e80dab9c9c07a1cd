//! Enterprise's network areas, segments and licence, and the experimental v2 resource API.

use serde_json::{Value, json};

use super::{Call, Outcome, Refusal};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn operator(&self, subject: &str, rest: Option<&str>) -> Outcome {
        let is_read = self.request.method == "GET";
        self.caller.require(&[("operator", "", if is_read { "read" } else { "write" })])?;
        let answer = match subject {
            "segment" => json!(["", "alpha"]),
            "license" => self.license(),
            _ => return self.area(rest),
        };
        Ok(Reply::json(200, &answer))
    }

    /// A licence's id is made from its text. Without one, the built-in one holds.
    fn license(&self) -> Value {
        let mut objects = self.objects.lock();
        match self.request.method.as_str() {
            "PUT" => drop(objects.insert("license".into(), self.request.text().into())),
            "DELETE" => drop(objects.remove("license")),
            _ => {}
        }
        let text = objects.get("license").and_then(Value::as_str).unwrap_or("built-in");
        let license = json!({
            "license_id": format!("id-{text}"), "customer_id": "c", "installation_id": "*",
            "issue_time": "2026-01-02T03:04:05Z", "start_time": "2026-01-02T00:00:00Z",
            "expiration_time": "2027-01-02T23:59:59.999Z", "product": "consul",
            "features": ["Namespaces"],
        });
        json!({"Valid": true, "License": license, "Warnings": []})
    }

    fn area(&self, rest: Option<&str>) -> Outcome {
        let mut body = self.request.json();
        let path = format!("area/{}", rest.unwrap_or_default().trim_end_matches("/members"));
        let found = self.objects_under(&path);
        let answer = match (self.request.method.as_str(), found.first()) {
            ("GET", Some(area)) if rest.is_some_and(|it| it.ends_with("/members")) => {
                let name =
                    format!("server.{}", area["PeerDatacenter"].as_str().unwrap_or_default());
                json!([{"ID": "1", "Name": name, "Addr": area["RetryJoin"][0], "Port": 8300, "RTT": 5}])
            }
            ("GET", _) => found.into(),
            ("POST", _)
                if found.iter().any(|it| it["PeerDatacenter"] == body["PeerDatacenter"]) =>
            {
                return Err(Refusal::new(500, "an area with that datacenter already exists"));
            }
            ("POST", _) => {
                let id = uuid::Uuid::new_v4().to_string();
                body["ID"] = json!(id);
                self.objects.lock().insert(format!("area/{id}"), body);
                json!({"ID": id})
            }
            ("PUT", Some(area)) => {
                let mut area = area.clone();
                area["UseTLS"] = body["UseTLS"].take();
                self.objects.lock().insert(path, area.clone());
                json!({"ID": area["ID"]})
            }
            ("DELETE", _) => {
                self.objects.lock().remove(&path);
                return Ok(Reply::empty(200));
            }
            _ => return Err(Refusal::new(500, "no such area")),
        };
        Ok(Reply::json(200, &answer))
    }

    /// The resource API takes snake case, and answers in camel case.
    pub(super) fn resource(&self) -> Outcome {
        let place = self.place()?;
        let path = format!("{}/{}{}", place.partition, place.namespace, self.request.path);
        let mut objects = self.objects.lock();
        match self.request.method.as_str() {
            "PUT" => {
                let data = self.request.json()["data"].to_string();
                let data = data.replace("\"sameness_group\":", "\"samenessGroup\":");
                let id = json!({
                    "uid": "01HQ", "name": self.request.path.rsplit('/').next(),
                    "tenancy": {"partition": place.partition, "namespace": place.namespace},
                    "type": {"group": "multicluster", "groupVersion": "v2", "kind": "ExportedServices"},
                });
                let data: Value = serde_json::from_str(&data).unwrap_or_default();
                objects.insert(path.clone(), json!({"id": id, "data": data}));
            }
            "DELETE" => {
                objects.remove(&path);
                return Ok(Reply::json(204, &json!({})));
            }
            _ => {}
        }
        let found = objects.get(&path).ok_or_else(|| Refusal::new(404, "resource not found"))?;
        Ok(Reply::json(200, found))
    }
}
