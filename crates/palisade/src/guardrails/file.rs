//! Reading guardrail files. One run reports every problem, each with its line.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::civil::Date;
use palisade_access::Requests;
use palisade_access::guardrails::{Demand, Exception, Excused, Guardrail, Role, Selector};
use palisade_acl::yaml::{self, Content, Fields, Node, Place, Problems, Reader, suggest};

use super::Guardrails;
use super::acl::Acl;
use super::consul::Consul;
use super::groups::{Form, Groups, mentions};
use super::illumio::Illumio;

const SECTIONS: [&str; 2] = ["groups", "guardrails"];
const DEMANDS: [(&str, Demand); 3] =
    [("never", Demand::Never), ("only", Demand::Only), ("always", Demand::Always)];

/// The keys that one system's guardrails have besides `from` and `to`, and its way of naming
/// members.
pub trait Vocabulary: Sized {
    type Member;
    /// Whether the system has calls between parties. If not, there are no chains, and an exception
    /// has no `to`.
    const HAS_CALLS: bool;

    /// Reads the system's own keys. `demand` is `None` in an exception.
    fn read(fields: &mut Fields, demand: Option<Demand>) -> Self;

    fn requests(&self) -> Requests;

    /// Turns a written member into the system's own. The error tells the user what to write.
    fn member(&self, form: &Form, role: Role) -> Result<Self::Member>;
}

/// What every guardrail is read with.
struct Context<'a> {
    groups: &'a Groups,
    today: Date,
}

impl Guardrails {
    /// Reads every file, and every YAML file below each folder. Their groups are shared.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut problems = Problems::default();
        let documents = yaml::documents(paths, &mut problems)?;
        Self::read(
            &documents,
            problems,
            jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date(),
        )
    }

    pub(super) fn read(
        documents: &[(Place, Node)],
        mut problems: Problems,
        today: Date,
    ) -> Result<Self> {
        let (mut groups, mut lists) = (Groups::default(), Vec::new());
        for (file, document) in
            documents.iter().filter(|(_, it)| !matches!(it.content, Content::Null))
        {
            let mut reader = Reader::of(file, &mut problems);
            for entry in reader.entries(document, "file").unwrap_or_default() {
                match &*entry.key {
                    _ if matches!(entry.value.content, Content::Null)
                        && SECTIONS.contains(&&*entry.key) => {}
                    "groups" => groups.read(&mut reader, &entry.value),
                    "guardrails" => lists.push((file, &entry.value)),
                    key if key.starts_with("x-") => {}
                    key => {
                        let fix = suggest(key, SECTIONS, "A file has `groups` and `guardrails`.");
                        reader.error(
                            entry.line,
                            format!("{} is not a top-level key", yaml::mention(key)),
                            fix,
                        );
                    }
                }
            }
        }
        let (mut all, mut places) = (Self::default(), HashMap::new());
        let context = Context { groups: &groups, today };
        for (file, list) in lists {
            let mut reader = Reader::of(file, &mut problems);
            for item in list.items() {
                reader.object(item, "guardrails", |fields| {
                    let name = fields.required("name");
                    if let Some(first) = places.insert(name.clone(), fields.place())
                        && !name.is_empty()
                    {
                        fields.error(
                            "name",
                            format!("the guardrail at {first} has the same name"),
                            "Rename one.",
                        );
                    }
                    all.names.push(name.clone());
                    all.add(fields, name, &context);
                });
            }
        }
        all.warnings = problems.finish()?;
        ensure!(!all.names.is_empty(), "the files hold no guardrail; list them under `guardrails`");
        Ok(all)
    }

    fn add(&mut self, fields: &mut Fields, name: String, context: &Context) {
        match fields.choice("system", &["consul", "illumio", "acl"]).as_str() {
            "" | "consul" => self.consul.extend(context.guardrail::<Consul>(fields, name)),
            "illumio" => self.illumio.extend(context.guardrail::<Illumio>(fields, name)),
            "acl" => self.acl.extend(context.guardrail::<Acl>(fields, name)),
            // The system is unknown, and reported. Ask for the other keys, so that they are not
            // reported too.
            _ => _ = ["never", "only", "always", "exceptions"].map(|key| fields.get(key)),
        }
    }
}

impl Context<'_> {
    fn guardrail<V: Vocabulary>(
        &self,
        fields: &mut Fields,
        name: String,
    ) -> Option<Guardrail<V::Member>> {
        let (place, exceptions) = (fields.place().to_string(), fields.get("exceptions"));
        let given: Vec<_> =
            DEMANDS.into_iter().filter_map(|(key, it)| Some((key, it, fields.get(key)?))).collect();
        let [(key, demand, node)] = given[..] else {
            let key = given.last().map_or("name", |(key, ..)| key);
            fields.error(
                key,
                "a guardrail has one of `never`, `only` and `always`",
                "Give it exactly one.",
            );
            return None;
        };
        let mut guardrail = fields.reader.object(node, key, |fields| {
            fields.refuse_empty_values();
            let vocabulary = V::read(fields, Some(demand));
            let is_by_chain =
                demand == Demand::Never && V::HAS_CALLS && fields.flag("chains") == Some(true);
            let [from, to] = [("from", Role::Caller), ("to", Role::Callee)].map(|(key, role)| {
                if fields.get(key).is_none() {
                    fields.error(key, format!("`{key}` is missing"), "Add it; \"*\" is everyone.");
                }
                self.selectors(fields, key, role, &vocabulary)
            });
            let demand = if is_by_chain { Demand::NeverByChain } else { demand };
            Guardrail {
                name,
                place,
                demand,
                from,
                to,
                requests: vocabulary.requests(),
                exceptions: Vec::new(),
            }
        })?;
        for item in exceptions.map(Node::items).unwrap_or_default() {
            let exception = fields
                .reader
                .object(item, "exceptions", |it| self.exception::<V>(it, guardrail.demand));
            guardrail.exceptions.extend(exception.flatten());
        }
        Some(guardrail)
    }

    /// Reads an exception. `None` if it has expired, or has no valid date.
    fn exception<V: Vocabulary>(
        &self,
        fields: &mut Fields,
        demand: Demand,
    ) -> Option<Exception<V::Member>> {
        fields.refuse_empty_values();
        let vocabulary = V::read(fields, None);
        let from = self.selectors(fields, "from", Role::Caller, &vocabulary);
        let (mut to, mut relays) = (Vec::new(), Vec::new());
        if V::HAS_CALLS {
            to = self.selectors(fields, "to", Role::Callee, &vocabulary);
        }
        if demand == Demand::NeverByChain {
            relays = self.selectors(fields, "via", Role::Caller, &vocabulary);
        }
        let requests = vocabulary.requests();
        let names_calls = !from.is_empty() || !to.is_empty() || requests != Requests::all();
        if names_calls && !relays.is_empty() {
            fields.error(
                "via",
                "`via` stands beside other conditions",
                "Make it an exception of its own.",
            );
        } else if !names_calls && relays.is_empty() {
            fields.error(
                "from",
                "this exception names nothing",
                "Give it `from`; \"*\" is everyone.",
            );
        }
        let (reason, until) = (fields.required("reason"), fields.required("until"));
        let Some(last_day) = until.parse::<Date>().ok().filter(|it| it.to_string() == until) else {
            if !until.is_empty() {
                fields.error("until", "`until` is not a date", "Write it as 2027-01-31.");
            }
            return None;
        };
        if last_day < self.today {
            let (place, text) =
                (fields.place(), format!("this exception ended on {until}, and no longer counts"));
            fields.reader.problems.warning(&place, text, "Remove it, or renew it.");
            return None;
        }
        let excuses = if names_calls {
            Excused::Calls { from, to, requests }
        } else {
            Excused::Relays(relays)
        };
        Some(Exception { excuses, reason, until, place: fields.place().to_string() })
    }

    /// The members under `key`, with groups expanded. Empty if the key is absent.
    fn selectors<V: Vocabulary>(
        &self,
        fields: &mut Fields,
        key: &'static str,
        role: Role,
        vocabulary: &V,
    ) -> Vec<Selector<V::Member>> {
        let Some(node) = fields.get(key) else { return Vec::new() };
        let written = mentions(fields.reader, node, key);
        let (is_written, members) = (!written.is_empty(), self.groups.expand(written));
        if is_written && members.is_empty() {
            fields.error(key, format!("the groups of `{key}` have no members"), "Give them some.");
        }
        let mut selectors = Vec::new();
        for mention in members {
            let text = mention.form.text();
            match vocabulary.member(&mention.form, role) {
                Ok(member) => selectors.push(Selector {
                    member,
                    text,
                    place: mention.place.to_string(),
                    similar_group: self.groups.similar_to(&mention),
                }),
                Err(error) => {
                    let problem = format!(
                        "`{text}` cannot stand in `{key}` at {}",
                        fields.reader.file.at(node.line)
                    );
                    fields.reader.problems.error(
                        &mention.place,
                        problem,
                        sentence(&error.to_string()),
                    );
                }
            }
        }
        selectors
    }
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().unwrap_or(' ').to_ascii_uppercase();
    format!("{first}{}{}", letters.as_str(), if clause.ends_with('?') { "" } else { "." })
}

/// The values of a key that takes one value or a list. Empty if the key is absent.
pub fn words_of(fields: &mut Fields, key: &'static str) -> Vec<String> {
    fields.get(key).map(|node| super::groups::words(fields.reader, node, key)).unwrap_or_default()
}

/// The error for a member whose key the system does not have, or has in another shape.
pub fn unknown_form(form: &Form, keys: &[&str], shapes: &str) -> anyhow::Error {
    let near = match form {
        Form::Keyed { key, .. } | Form::Pairs { key, .. } if !keys.contains(&key.as_str()) => {
            palisade_model::closest(key, keys.iter().copied())
        }
        _ => None,
    };
    near.map_or_else(
        || anyhow::anyhow!("write {shapes}"),
        |it| anyhow::anyhow!("did you mean `{it}`?"),
    )
}
