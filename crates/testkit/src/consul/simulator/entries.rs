//! `/v1/config`.

use serde_json::{Value, json};

use super::access::Right;
use super::decode::{Undecodable, decode};
use super::normalize::normalize;
use super::store::name_of;
use super::tenancy::{Place, fill_places};
use super::validate::validate;
use super::values::{has, remove, text};
use super::{Call, Outcome, Refusal, Release, graph, shapes};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn read_entries(&self, kind: &str, name: Option<&str>) -> Outcome {
        self.known_kind(kind, 500)?;
        let place = self.place()?;
        let anyone_reads = matches!(kind, "proxy-defaults" | "mesh");
        let resource = if kind == "service-intentions" { "intention" } else { "service" };
        let Some(name) = name else {
            let (mut entries, index) =
                self.read(|store| store.at(&place).list(kind).cloned().collect());
            let stored = Vec::len(&entries);
            if anyone_reads {
                self.caller.require(&[])?;
            } else {
                entries =
                    self.caller.filter(entries, |entry| [(resource, name_of(entry), "read")])?;
            }
            let says_filtered = entries.len() < stored && self.release > Release::V1_10;
            let mut reply = Reply::json(200, &entries.into());
            if says_filtered {
                reply = reply.with_header("X-Consul-Results-Filtered-By-ACLs", "true");
            }
            return Ok(super::indexed(reply, index));
        };
        refuse_wildcard(kind, &place)?;
        self.caller.require((!anyone_reads).then_some((resource, name, "read")).as_slice())?;
        let (entry, index) = self.read(|store| store.at(&place).get(kind, name).clone());
        let reply = match entry {
            Value::Null => {
                Reply::text(404, format!("Config entry not found for {kind:?} / {name:?}"))
            }
            entry => Reply::json(200, &entry),
        };
        Ok(super::indexed(reply, index))
    }

    pub(super) fn write_entry(&self) -> Outcome {
        let mut entry = decode_entry(&self.request.body, self.release)
            .map_err(|cause| self.bad_request(&format!("Request decoding failed: {cause}")))?;
        let cas = self.cas()?;
        self.refuse_export_from_secondary(&entry)?;
        remove(&mut entry, &["Status"]);
        if self.release == Release::Enterprise {
            fill_places(&mut entry, &self.place()?);
            refuse_wildcard(text(&entry, "Kind"), &Place::of(&entry))?;
            self.require_existing(&Place::of(&entry))?;
        }
        normalize(&mut entry);
        validate(&entry, self.release)?;
        let (kind, name) = (text(&entry, "Kind"), name_of(&entry));
        let mut rights = vec![write_right(kind, name)];
        rights.extend(graph::named_services(&entry).map(|service| ("service", service, "read")));
        self.caller.require(&rights)?;

        let mut store = self.store.lock();
        // From 1.16 this one is stored with a hidden field, so it never equals what is written.
        let has_hidden_field = self.release >= Release::V1_16 && has(&entry["Config"], "protocol");
        if has_hidden_field || !store.holds(&entry) {
            let stored = store.at(&Place::of(&entry)).get(kind, name)["ModifyIndex"].as_u64();
            if cas.is_some_and(|cas| cas != stored.unwrap_or(0)) {
                return Ok(Reply::json(200, &json!(false)));
            }
            store.put(entry)?;
        }
        Ok(Reply::json(200, &json!(true)))
    }

    /// Before 1.11, Consul ignores `cas` here.
    pub(super) fn delete_entry(&self, kind: &str, name: &str) -> Outcome {
        self.known_kind(kind, 400)?;
        let place = self.place()?;
        refuse_wildcard(kind, &place)?;
        self.caller.require(&[write_right(kind, name)])?;
        let cas = if self.release >= Release::V1_16 { self.cas()? } else { None };
        let mut store = self.store.lock();
        let stored = store.at(&place).get(kind, name)["ModifyIndex"].as_u64();
        if cas.is_some() && stored.is_some() && cas != stored {
            return Ok(Reply::json(200, &json!(false)));
        }
        store.delete(&place, kind, name)?;
        Ok(Reply::json(200, &if cas.is_some() { json!(true) } else { json!({}) }))
    }

    fn cas(&self) -> Result<Option<u64>, Refusal> {
        let cas = self.request.param("cas").map(|cas| {
            let invalid = format!("strconv.ParseUint: parsing {cas:?}: invalid syntax");
            cas.parse().map_err(|_| Refusal::new(500, invalid))
        });
        cas.transpose()
    }

    fn known_kind(&self, kind: &str, status: u16) -> Result<(), Refusal> {
        let unknown = || Refusal::new(status, format!("invalid config entry kind: {kind}"));
        shapes::of_kind(kind, self.release).map(drop).ok_or_else(unknown)
    }

    /// Every other kind is passed on to the primary.
    fn refuse_export_from_secondary(&self, entry: &Value) -> Result<(), Refusal> {
        if entry["Kind"] != "exported-services" {
            return Ok(());
        }
        let primary = &self.site.primary_datacenter;
        let fault = match self.param("dc") {
            Some(named) if named != *primary => "must not target secondary datacenters.",
            None if self.site.datacenter != *primary => {
                "in secondary datacenters must target the primary datacenter explicitly."
            }
            _ => return Ok(()),
        };
        Err(Refusal::new(500, format!("exported-services writes {fault}")))
    }
}

fn refuse_wildcard(kind: &str, place: &Place) -> Result<(), Refusal> {
    if place.namespace == "*" && kind != "service-intentions" {
        return Err(Refusal::new(400, "the wildcard namespace is not allowed here"));
    }
    Ok(())
}

fn write_right<'a>(kind: &str, name: &'a str) -> Right<'a> {
    match kind {
        "service-intentions" => ("intention", name, "write"),
        _ if kind.starts_with("service-") => ("service", name, "write"),
        _ => ("operator", "", "write"),
    }
}

fn decode_entry(body: &[u8], release: Release) -> Result<Value, String> {
    let body: Value = serde_json::from_slice(body).map_err(|error| {
        if error.is_eof() { "unexpected EOF".into() } else { error.to_string() }
    })?;
    let kind = body["Kind"].as_str().or(body["kind"].as_str());
    let kind = kind.ok_or("Payload does not contain a kind/Kind key at the top level")?;
    let shape = shapes::of_kind(kind, release);
    let shape = shape.ok_or(format!("invalid config entry kind: {kind}"))?;
    decode(shape, &body, release).map_err(|error| match error {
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
