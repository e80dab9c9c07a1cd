//! The objects of one organization, in draft and in the active policy.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    kind::Kind,
    message::{Outcome, Reply, User, merge, text},
    profile::{Feature, Profile},
};

#[derive(Clone)]
pub(crate) struct Object {
    pub kind: Kind,
    /// Lists come in order of creation.
    pub serial: u64,
    pub body: Value,
}

impl Object {
    pub fn href(&self) -> &str {
        text(&self.body["href"])
    }

    pub fn is_pending(&self) -> bool {
        self.body["update_type"].is_string()
    }

    /// False once deleted, though the object may still be read.
    pub fn is_live(&self) -> bool {
        self.body["deleted"] != true && self.body["update_type"] != "delete"
    }
}

pub(crate) type Objects = BTreeMap<String, Object>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    Draft,
    Active,
}

pub(crate) struct Store {
    pub profile: Profile,
    /// `/orgs/{id}`.
    pub org: String,
    /// Drafts, and all objects that are not versioned.
    pub objects: Objects,
    /// Provisioned copies, under their draft hrefs.
    pub active: Objects,
    pub policy_versions: Vec<Value>,
    /// Results of asynchronous lists by job id, each with whether it has been polled.
    pub jobs: BTreeMap<String, (bool, Value)>,
    /// Valid pairing keys by the href of their profile.
    pub pairing_keys: BTreeMap<String, Vec<String>>,
    pub traffic: crate::traffic::Traffic,
    pub assumptions: crate::Assumptions,
    pub serial: u64,
}

impl Store {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            org: format!("/orgs/{}", profile.org_id()),
            objects: Objects::new(),
            active: Objects::new(),
            policy_versions: Vec::new(),
            jobs: BTreeMap::new(),
            pairing_keys: BTreeMap::new(),
            traffic: Default::default(),
            assumptions: crate::Assumptions::default(),
            serial: 0,
        }
    }

    pub fn new_id(&mut self, kind: Kind) -> String {
        self.serial += 1;
        if kind.has_integer_id() {
            (self.profile.first_id() + self.serial).to_string()
        } else {
            uuid()
        }
    }

    /// Stores a new object unchecked, with its kind's defaults.
    pub fn insert(&mut self, kind: Kind, href: &str, fields: &Value, user: User) {
        let mut body = kind.defaults();
        merge(&mut body, fields);
        merge(&mut body, &stamp("created", user));
        merge(
            &mut body,
            &json!({"href": href, "deleted_at": null, "deleted_by": null, "caps": ["write"]}),
        );
        self.serial += 1;
        self.objects.insert(href.to_owned(), Object { kind, serial: self.serial, body });
        self.touch(href, user);
    }

    /// Records a write, which makes a versioned object pending, and a rule's rule set too.
    pub fn touch(&mut self, href: &str, user: User) {
        let update_type = if self.active.contains_key(href) { "update" } else { "create" };
        let Some(object) = self.objects.get_mut(href) else { return };
        merge(&mut object.body, &stamp("updated", user));
        if object.kind.is_versioned() && object.is_live() {
            object.body["update_type"] = update_type.into();
        }
        if object.kind.is_rule() {
            self.touch(parent(href), user);
        }
    }

    pub fn patch(&mut self, href: &str, fields: &Value) {
        if let Some(object) = self.objects.get_mut(href) {
            merge(&mut object.body, fields);
        }
    }

    /// Stores an object's whole body, so that a key can also go.
    pub fn replace(&mut self, href: &str, body: Value) {
        if let Some(object) = self.objects.get_mut(href) {
            object.body = body;
        }
    }

    pub fn version(&self, version: Version) -> &Objects {
        if version == Version::Active { &self.active } else { &self.objects }
    }

    pub fn find(&self, href: &str) -> Outcome<&Object> {
        self.objects.get(href).ok_or(Reply::empty(404))
    }

    /// An object as GET shows it.
    pub fn render(&self, object: &Object, version: Version) -> Value {
        let mut body = object.body.clone();
        if let Some(fields) = body.as_object_mut() {
            for field in fields.values_mut() {
                self.expand_references(object.kind, field);
            }
            fields.remove("detected_vulnerabilities");
        }
        if object.kind == Kind::RuleSet {
            let rules = |collection: &str| -> Value {
                let members =
                    members(self.version(version), &format!("{}/{collection}", object.href()));
                members.into_iter().map(|rule| self.render(rule, version)).collect()
            };
            body["rules"] = rules("sec_rules");
            if self.profile.has(Feature::DenyRules) {
                body["deny_rules"] = rules("deny_rules");
            }
        }
        if version == Version::Active || object.kind == Kind::Binding {
            point_at_active(&mut body);
        }
        body
    }

    /// Adds to each `{href}` in an object of the kind `owner` the names of what it refers to.
    fn expand_references(&self, owner: Kind, value: &mut Value) {
        match value {
            Value::Array(elements) => {
                for element in elements {
                    self.expand_references(owner, element);
                }
            }
            Value::Object(fields) => {
                match fields.get("href").and_then(|href| self.objects.get(text(href))) {
                    Some(target) => {
                        for key in owner.keys_shown_of(target.kind) {
                            fields.insert((*key).to_owned(), target.body[key].clone());
                        }
                    }
                    None => {
                        for field in fields.values_mut() {
                            self.expand_references(owner, field);
                        }
                    }
                }
            }
            _ => {}
        }
    }
}

/// Everything whose href lies below `href`.
pub(crate) fn below<'a>(
    objects: &'a Objects,
    href: &str,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    // '0' is the character after '/', so this range is every href with that prefix.
    objects.range(format!("{href}/")..format!("{href}0")).map(|(_, object)| object)
}

/// An object and everything below it.
pub(crate) fn family<'a>(
    objects: &'a Objects,
    href: &str,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    objects.get(href).into_iter().chain(below(objects, href))
}

pub(crate) fn remove_family(objects: &mut Objects, href: &str) {
    let hrefs: Vec<_> = family(objects, href).map(|object| object.href().to_owned()).collect();
    hrefs.iter().for_each(|href| drop(objects.remove(href)));
}

/// The direct members of a collection, oldest first.
pub(crate) fn members<'a>(objects: &'a Objects, collection: &str) -> Vec<&'a Object> {
    let mut members: Vec<_> =
        below(objects, collection).filter(|object| up(object.href()) == collection).collect();
    members.sort_by_key(|object| object.serial);
    members
}

/// The href without its last segment.
pub(crate) fn up(href: &str) -> &str {
    href.rsplit_once('/').map_or("", |(start, _)| start)
}

/// The object that a nested object belongs to.
pub(crate) fn parent(href: &str) -> &str {
    up(up(href))
}

pub(crate) fn draft_href(href: &str) -> String {
    href.replace("/sec_policy/active/", "/sec_policy/draft/")
}

/// The hrefs in the fields of an object, as drafts.
pub(crate) fn references(body: &Value) -> Vec<String> {
    fn collect(value: &Value, found: &mut Vec<String>) {
        match value {
            Value::Array(elements) => elements.iter().for_each(|element| collect(element, found)),
            Value::Object(fields) if fields.len() == 1 && fields.contains_key("href") => {
                found.push(draft_href(text(&value["href"])));
            }
            Value::Object(fields) => fields.values().for_each(|field| collect(field, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    body.as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
        .for_each(|field| collect(field, &mut found));
    found.retain(|href| !href.starts_with("/users/"));
    found
}

pub(crate) fn rewrite_hrefs(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    match value {
        Value::Array(elements) => {
            elements.iter_mut().for_each(|element| rewrite_hrefs(element, rewrite))
        }
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| match field {
            Value::String(href) if key == "href" => *href = rewrite(href),
            _ => rewrite_hrefs(field, rewrite),
        }),
        _ => {}
    }
}

fn point_at_active(value: &mut Value) {
    rewrite_hrefs(value, &|href| href.replace("/sec_policy/draft/", "/sec_policy/active/"));
}

/// `{event}_at` and `{event}_by`.
pub(crate) fn stamp(event: &str, user: User) -> Value {
    json!({format!("{event}_at"): format!("{:.3}", jiff::Timestamp::now()), format!("{event}_by"): {"href": user.href()}})
}

pub(crate) fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}
