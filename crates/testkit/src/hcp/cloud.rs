//! The simulator's objects and routes.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::json::merge;
use crate::{Reply, Request};

pub const CLIENT_ID: &str = "simulated-principal";
pub const CLIENT_SECRET: &str = "simulated-secret";
pub const GOSSIP_KEY: &str = "c2ltdWxhdGVkLWdvc3NpcC1rZXktMzItYnl0ZXMhISE=";
pub const PROJECT: &str = "00000000-0000-4000-8000-0000000000b1";
const ORGANIZATION: &str = "00000000-0000-4000-8000-0000000000a1";

#[derive(Default)]
pub struct Cloud {
    /// By `networks/<id>` or `clusters/<id>`.
    pub objects: BTreeMap<String, Value>,
    /// The secret of each cluster's valid root token.
    pub root_tokens: BTreeMap<String, String>,
    /// Operations never finish.
    pub stalls: bool,
    /// Operations end with this error.
    pub failure: Option<String>,
    /// Served in place of a cluster's `consul_config_file`.
    pub client_config: Option<String>,
    /// Access tokens are good for one request.
    pub brief_logins: bool,
    access_tokens: Vec<String>,
    operations: Vec<Operation>,
}

struct Operation {
    object: String,
    /// Laid over the object once the operation is done.
    outcome: Value,
    was_polled: bool,
}

impl Cloud {
    pub(super) fn answer(&mut self, request: &Request) -> Reply {
        if request.is("POST", "/oauth2/token") {
            return self.log_in(request);
        }
        let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        if !self.access_tokens.iter().any(|it| Some(it.as_str()) == token) {
            return refusal(401, "unauthenticated");
        }
        self.access_tokens.retain(|it| !self.brief_logins || Some(it.as_str()) != token);
        let path: Vec<_> = request.path.split('/').skip(1).collect();
        let project =
            json!({"id": PROJECT, "parent": {"type": "ORGANIZATION", "id": ORGANIZATION}});
        let answer = match path.as_slice() {
            ["resource-manager", "2019-12-10", rest @ ..] => match rest {
                ["organizations"] => Ok(json!({"organizations": [{"id": ORGANIZATION}]})),
                ["projects"] => Ok(json!({"projects": [project]})),
                ["projects", PROJECT] => Ok(json!({"project": project})),
                _ => Err(not_found()),
            },
            [service, version, "organizations", ORGANIZATION, "projects", PROJECT, rest @ ..] => {
                match (*service, *version, rest) {
                    ("operation", "2020-05-05", ["operations", id, "wait"]) => self.poll(id),
                    ("network", "2020-09-07", ["networks", ..])
                    | ("consul", "2021-02-04", ["clusters" | "versions", ..]) => {
                        self.route(request, rest)
                    }
                    _ => Err(not_found()),
                }
            }
            _ => Err(not_found()),
        };
        answer.map_or_else(|refusal| refusal, |body| Reply::json(200, &body))
    }

    fn log_in(&mut self, request: &Request) -> Reply {
        let form = Request::new("POST", &format!("/?{}", request.text()));
        let expected = [
            ("grant_type", "client_credentials"),
            ("audience", "https://api.hashicorp.cloud"),
            ("client_id", CLIENT_ID),
            ("client_secret", CLIENT_SECRET),
        ];
        if expected.iter().any(|(name, value)| form.param(name).as_deref() != Some(value)) {
            return refusal(401, "access_denied");
        }
        let token = uuid::Uuid::new_v4().to_string();
        self.access_tokens.push(token.clone());
        let seconds = if self.brief_logins { 1 } else { 3600 };
        Reply::json(
            200,
            &json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds}),
        )
    }

    fn route(&mut self, request: &Request, path: &[&str]) -> Result<Value, Reply> {
        let versions = json!({"versions": [
            {"version": "v1.17.3", "status": "RECOMMENDED"},
            {"version": "v1.18.1", "status": "AVAILABLE"},
            {"version": "v1.18.2", "status": "AVAILABLE"},
        ]});
        let (kind, id, rest) = match (request.method.as_str(), path) {
            ("GET", ["versions"]) => return Ok(versions),
            ("POST", [kind]) => return self.create(kind, &request.json()),
            (_, [kind, id, rest @ ..]) => (*kind, *id, rest),
            _ => return Err(not_found()),
        };
        let key = format!("{kind}/{id}");
        // A build goes on whether or not anyone follows its operation.
        if self.objects.get(&key).is_some_and(|object| object["state"] == "CREATING")
            && let Some(operation) = self.operations.iter().rposition(|it| it.object == key)
        {
            self.poll(&operation.to_string())?;
        }
        let object = self.objects.get(&key).ok_or_else(not_found)?;
        match (request.method.as_str(), rest) {
            ("GET", []) => Ok(json!({kind.trim_end_matches('s'): object})),
            ("GET", ["upgrade-versions"]) => Ok(versions),
            ("GET", ["client-config"]) if object["state"] == "RUNNING" => {
                let config = json!({
                    "datacenter": object["config"]["consul_config"]["datacenter"],
                    "encrypt": GOSSIP_KEY,
                    "retry_join": [object["dns_names"]["private"]],
                });
                let config = self.client_config.clone().unwrap_or(config.to_string());
                let [config, ca] = [config.as_str(), "a CA"].map(|it| BASE64_STANDARD.encode(it));
                Ok(json!({"consul_config_file": config, "ca_file": ca}))
            }
            ("POST", ["master-acl-tokens"]) => {
                let [accessor, secret] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
                self.root_tokens.insert(id.into(), secret.clone());
                Ok(json!({"acl_token": {"accessor_id": accessor, "secret_id": secret}}))
            }
            ("PATCH", []) => Ok(self.begin(key, request.json())),
            ("DELETE", []) => Ok(self.begin(key, json!({"state": "DELETED"}))),
            _ => Err(refusal(400, "not possible now")),
        }
    }

    fn create(&mut self, kind: &str, body: &Value) -> Result<Value, Reply> {
        let order = &body[kind.trim_end_matches('s')];
        let id = order["id"].as_str().ok_or_else(|| refusal(400, "id is required"))?;
        let key = format!("{kind}/{id}");
        if self.objects.contains_key(&key) {
            return Err(refusal(409, "already exists"));
        }
        if order["location"]["project_id"] != PROJECT || order["location"]["region"].is_null() {
            return Err(refusal(400, "location is required"));
        }
        let (mut object, state) = if kind == "networks" {
            (json!({"cidr_block": "172.25.16.0/20"}), "STABLE")
        } else {
            let tier = order["config"]["tier"].as_str();
            if !matches!(tier, Some("DEVELOPMENT" | "STANDARD" | "PLUS" | "PREMIUM")) {
                return Err(refusal(400, "invalid tier"));
            }
            let [public, private] = ["public", "private"].map(|it| format!("{id}.{it}.example"));
            let config = json!({"capacity_config": {"scale": 1, "size": "X_SMALL"}});
            (
                json!({"config": config, "dns_names": {"public": public, "private": private}}),
                "RUNNING",
            )
        };
        merge(&mut object, order);
        merge(&mut object, &json!({"state": "CREATING", "created_at": "2025-01-01T00:00:00Z"}));
        drop_false(&mut object);
        self.objects.insert(key.clone(), object);
        Ok(self.begin(key, json!({"state": state})))
    }

    fn begin(&mut self, object: String, outcome: Value) -> Value {
        self.operations.push(Operation { object, outcome, was_polled: false });
        json!({"operation": {"id": (self.operations.len() - 1).to_string(), "state": "PENDING"}})
    }

    /// An operation is done at the second look, so that a client which does not wait fails.
    fn poll(&mut self, id: &str) -> Result<Value, Reply> {
        let operation = id.parse().ok().and_then(|index: usize| self.operations.get_mut(index));
        let operation = operation.ok_or_else(not_found)?;
        if !std::mem::replace(&mut operation.was_polled, true) || self.stalls {
            return Ok(json!({"operation": {"id": id, "state": "RUNNING"}}));
        }
        let object = self.objects.get_mut(&operation.object).ok_or_else(not_found)?;
        if let Some(message) = &self.failure {
            object["state"] = "FAILED".into();
            let error = json!({"code": 13, "message": message});
            return Ok(json!({"operation": {"id": id, "state": "DONE", "error": error}}));
        }
        merge(object, &operation.outcome);
        self.objects.retain(|_, object| object["state"] != "DELETED");
        Ok(json!({"operation": {"id": id, "state": "DONE"}}))
    }
}

/// Leaves out false values, as all JSON that is made from protocol buffers does.
fn drop_false(value: &mut Value) {
    if let Some(members) = value.as_object_mut() {
        members.retain(|_, member| *member != false);
        for item in members.values_mut() {
            drop_false(item);
        }
    }
}

fn not_found() -> Reply {
    refusal(404, "not found")
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({"error": message, "message": message, "details": []}))
}
