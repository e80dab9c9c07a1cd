//! `/v1/config`.

use serde_json::{Value, json};

use super::access::Right;
use super::decode::{Undecodable, decode};
use super::normalize::normalize;
use super::store::name_of;
use super::validate::validate;
use super::values::text;
use super::{Call, Outcome, Refusal, graph, shapes};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn read_entries(&self, kind: &str, name: Option<&str>) -> Outcome {
        known_kind(kind, 500)?;
        let anyone_reads = matches!(kind, "proxy-defaults" | "mesh");
        let resource = if kind == "service-intentions" { "intention" } else { "service" };
        let Some(name) = name else {
            let (mut entries, index) = self.read(|store| store.list(kind).cloned().collect());
            if anyone_reads {
                self.caller.require(&[])?;
            } else {
                entries =
                    self.caller.filter(entries, |entry| [(resource, name_of(entry), "read")])?;
            }
            return Ok(super::indexed(Reply::json(200, &entries.into()), index));
        };
        self.caller.require((!anyone_reads).then_some((resource, name, "read")).as_slice())?;
        let (entry, index) = self.read(|store| store.get(kind, name).clone());
        let reply = match entry {
            Value::Null => {
                Reply::text(404, format!("Config entry not found for {kind:?} / {name:?}"))
            }
            entry => Reply::json(200, &entry),
        };
        Ok(super::indexed(reply, index))
    }

    pub(super) fn write_entry(&self) -> Outcome {
        let mut entry = decode_entry(&self.request.body).map_err(|cause| {
            Refusal::new(400, format!("Bad request: Request decoding failed: {cause}"))
        })?;
        let cas = self.request.param("cas").map(|cas| {
            let invalid = format!("strconv.ParseUint: parsing {cas:?}: invalid syntax");
            cas.parse::<u64>().map_err(|_| Refusal::new(500, invalid))
        });
        let cas = cas.transpose()?;
        normalize(&mut entry);
        validate(&entry)?;
        let (kind, name) = (text(&entry, "Kind"), name_of(&entry));
        let mut rights = vec![write_right(kind, name)];
        rights.extend(graph::named_services(&entry).map(|service| ("service", service, "read")));
        self.caller.require(&rights)?;

        let mut store = self.store.lock();
        if !store.holds(&entry) {
            let current = store.get(kind, name)["ModifyIndex"].as_u64().unwrap_or(0);
            if cas.is_some_and(|cas| cas != current) {
                return Ok(Reply::json(200, &json!(false)));
            }
            store.put(entry)?;
        }
        Ok(Reply::json(200, &json!(true)))
    }

    /// Before 1.11, Consul ignores `cas` here.
    pub(super) fn delete_entry(&self, kind: &str, name: &str) -> Outcome {
        known_kind(kind, 400)?;
        self.caller.require(&[write_right(kind, name)])?;
        self.store.lock().delete(kind, name)?;
        Ok(Reply::json(200, &json!({})))
    }
}

fn known_kind(kind: &str, status: u16) -> Result<(), Refusal> {
    let unknown = || Refusal::new(status, format!("invalid config entry kind: {kind}"));
    shapes::of_kind(kind).map(drop).ok_or_else(unknown)
}

fn write_right<'a>(kind: &str, name: &'a str) -> Right<'a> {
    match kind {
        "service-intentions" => ("intention", name, "write"),
        _ if kind.starts_with("service-") => ("service", name, "write"),
        _ => ("operator", "", "write"),
    }
}

fn decode_entry(body: &[u8]) -> Result<Value, String> {
    let body: Value = serde_json::from_slice(body).map_err(|error| {
        if error.is_eof() { "unexpected EOF".into() } else { error.to_string() }
    })?;
    let kind = body["Kind"].as_str().or(body["kind"].as_str());
    let kind = kind.ok_or("Payload does not contain a kind/Kind key at the top level")?;
    let shape = shapes::of_kind(kind).ok_or(format!("invalid config entry kind: {kind}"))?;
    decode(shape, &body).map_err(|error| match error {
        Undecodable::WrongType(cause) => format!("1 error(s) decoding:\n\n* {cause}"),
        Undecodable::UnknownKeys(keys) => {
            let lines: String = keys.iter().map(|key| unknown_key_line(key)).collect();
            let plural = if keys.len() == 1 { "" } else { "s" };
            format!("{} error{plural} occurred:\n{lines}\n", keys.len())
        }
    })
}

fn unknown_key_line(key: &str) -> String {
    let is_namespace = key.to_lowercase().ends_with("namespace");
    let hint = if is_namespace { ", namespaces are a consul enterprise feature" } else { "" };
    format!("\t* invalid config key {key:?}{hint}\n")
}
