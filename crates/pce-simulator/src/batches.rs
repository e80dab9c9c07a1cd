//! Requests that carry several objects, each with its own result.

use serde_json::{Value, json};

use crate::{
    bodies,
    kind::Kind,
    message::{Call, Outcome, Reply, items, merge, text},
    objects::validate,
    shape::{Shape, object},
    store::Store,
};

fn batch(element: Shape, body: &Value) -> Outcome<&[Value]> {
    validate(&element.list(), body)?;
    if items(body).len() > 1000 {
        Err(Reply::invalid("More than 1000 items"))
    } else {
        Ok(items(body))
    }
}

fn row(outcome: Outcome<Value>, status: &str) -> Value {
    match outcome {
        Ok(object) => json!({"href": object["href"], "status": status}),
        Err(refusal) => {
            let mut row = json!({"status": "validation_failure", "token": "not_found_error"});
            merge(&mut row, &refusal.body[0]);
            row
        }
    }
}

impl Store {
    /// A body of the wrong shape fails the whole request; any other refusal fails only its row.
    pub fn create_each(
        &mut self,
        kind: Kind,
        collection: &str,
        call: &Call,
        status: u16,
    ) -> Outcome {
        let bodies = batch(bodies::post(kind, self.profile), &call.body)?;
        if kind == Kind::Binding {
            let created: Outcome<Vec<_>> =
                bodies.iter().map(|body| self.create(kind, collection, body, call.user)).collect();
            return Ok(Reply::new(
                status,
                created?.into_iter().map(|binding| row(Ok(binding), "created")).collect(),
            ));
        }
        let rows = bodies
            .iter()
            .map(|body| row(self.create(kind, collection, body, call.user), "created"));
        Ok(Reply::new(status, rows.collect()))
    }

    pub fn update_workloads(&mut self, call: &Call) -> Outcome {
        let bodies = batch(
            bodies::put(Kind::Workload, self.profile).with(&["href*"], Shape::Text),
            &call.body,
        )?;
        let rows = bodies.iter().map(|body| {
            let mut fields = body.clone();
            fields.as_object_mut().map(|fields| fields.remove("href"));
            row(
                self.update(text(&body["href"]), &fields, call.user).map(|_| body.clone()),
                "updated",
            )
        });
        Ok(Reply::new(200, rows.collect()))
    }

    /// Lists only the failures.
    pub fn delete_workloads(&mut self, call: &Call) -> Outcome {
        let failures = batch(bodies::href(), &call.body)?.iter().filter_map(|workload| {
            let refusal = self.delete(text(&workload["href"]), call.user).err()?;
            Some(json!({"href": workload["href"], "errors": [row(Err(refusal), "")]}))
        });
        Ok(Reply::new(200, failures.collect()))
    }

    pub fn store_vulnerabilities(&mut self, collection: &str, call: &Call) -> Outcome {
        let mut rows = Vec::new();
        for body in batch(bodies::post(Kind::Vulnerability, self.profile), &call.body)? {
            let mut fields = body.clone();
            fields.as_object_mut().map(|fields| fields.remove("reference_id"));
            let href = format!("{collection}/{}", text(&body["reference_id"]));
            self.upsert(Kind::Vulnerability, &href, &fields, call.user)?;
            rows.push(json!({"href": href}));
        }
        Ok(Reply::new(201, rows.into()))
    }

    /// Removes VENs together with their workloads.
    pub fn unpair(&mut self, body: &Value) -> Outcome {
        let restore = Shape::Word(&["saved", "default", "disable"]);
        validate(
            &object([("vens*", bodies::href().filled_list()), ("firewall_restore", restore)]),
            body,
        )?;
        for href in items(&body["vens"]).iter().map(|ven| text(&ven["href"])) {
            let ven = self.objects.remove(href).ok_or_else(|| Reply::invalid_uri(href))?;
            for workload in items(&ven.body["workloads"]) {
                self.patch(text(&workload["href"]), &json!({"deleted": true}));
            }
        }
        Ok(Reply::empty(204))
    }
}
