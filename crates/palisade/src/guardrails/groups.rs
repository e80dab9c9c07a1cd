//! The members of a list as they are written, and the groups that stand for such lists.

use std::collections::{BTreeMap, BTreeSet};

use palisade_acl::yaml::{Content, Entry, Node, Place, Reader};
use palisade_model::closest;

/// One member, in any system.
#[derive(Clone)]
pub struct Mention {
    pub form: Form,
    pub place: Place,
}

#[derive(Clone)]
pub enum Form {
    /// A group, or whatever the system takes a plain name for.
    Plain(String),
    /// Such as `{tag: pci}`.
    Keyed { key: String, value: String },
    /// Such as `{meta: {zone: dmz}}`.
    Pairs { key: String, pairs: Vec<(String, String)> },
}

#[derive(Default)]
pub struct Groups(BTreeMap<String, (Place, Vec<Mention>)>);

impl Form {
    pub fn text(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Keyed { key, value } => format!("{key}: {value}"),
            Self::Pairs { key, pairs } => {
                let pairs: Vec<_> =
                    pairs.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                format!("{key}: {{{}}}", pairs.join(", "))
            }
        }
    }
}

/// Reads one member or a list of them, which is the value of `key`.
pub fn mentions(reader: &mut Reader, node: &Node, key: &str) -> Vec<Mention> {
    if node.items().is_empty() {
        reader.error(node.line, format!("`{key}` is empty"), "Name at least one member.");
    }
    let mut mentions = Vec::new();
    for item in node.items() {
        let forms = match &item.content {
            Content::Map(entries) => keyed_forms(reader, entries, item.line),
            _ => Vec::from_iter(word(reader, item, key).map(Form::Plain)),
        };
        mentions.extend(
            forms.into_iter().map(|form| Mention { form, place: reader.file.at(item.line) }),
        );
    }
    mentions
}

fn keyed_forms(reader: &mut Reader, entries: &[Entry], line: usize) -> Vec<Form> {
    let [Entry { key, value, .. }] = entries else {
        reader.error(line, "a member has one key", "Make each a member of its own, in a list.");
        return Vec::new();
    };
    let Content::Map(inner) = &value.content else {
        let keyed = |value| Form::Keyed { key: key.to_string(), value };
        return words(reader, value, key).into_iter().map(keyed).collect();
    };
    let mut pairs = Vec::new();
    for entry in inner.iter() {
        pairs.extend(
            words(reader, &entry.value, &entry.key)
                .into_iter()
                .map(|it| (entry.key.to_string(), it)),
        );
    }
    if inner.is_empty() {
        reader.error(line, format!("`{key}` is empty"), "Give it keys and values.");
    }
    vec![Form::Pairs { key: key.to_string(), pairs }]
}

/// One text or a list of them, none empty.
pub fn words(reader: &mut Reader, node: &Node, key: &str) -> Vec<String> {
    if node.items().is_empty() {
        reader.error(node.line, format!("`{key}` is empty"), "Give it a value.");
    }
    node.items().iter().filter_map(|it| word(reader, it, key)).collect()
}

fn word(reader: &mut Reader, node: &Node, key: &str) -> Option<String> {
    let text = reader.text(node, key)?.trim().to_owned();
    if text.is_empty() {
        reader.error(node.line, format!("`{key}` has an empty value"), "Fill it in.");
        return None;
    }
    Some(text)
}

impl Groups {
    pub fn read(&mut self, reader: &mut Reader, node: &Node) {
        for Entry { key, line, value } in reader.entries(node, "groups").unwrap_or_default() {
            if key.contains('*') {
                reader.error(*line, "a group's name has a *", "Put the pattern among its members.");
            }
            let group = (reader.file.at(*line), mentions(reader, value, key));
            if let Some((first, _)) = self.0.insert(key.to_string(), group) {
                reader.error(*line, format!("the group `{key}` is also at {first}"), "Keep one.");
            }
        }
    }

    /// Replaces each group with its members, at any depth. Within a group, the group's own name is
    /// read as a plain name.
    pub fn expand(&self, mentions: Vec<Mention>) -> Vec<Mention> {
        let (mut members, mut seen) = (Vec::new(), BTreeSet::new());
        let mut waiting: Vec<_> = mentions.iter().rev().map(|it| (it, None)).collect();
        while let Some((mention, within)) = waiting.pop() {
            let group = match &mention.form {
                Form::Plain(name) if within != Some(name) => self.0.get_key_value(name),
                _ => None,
            };
            match group {
                None => members.push(mention.clone()),
                Some((name, (_, inner))) if seen.insert(name) => {
                    waiting.extend(inner.iter().rev().map(|it| (it, Some(name))));
                }
                Some(_) => {}
            }
        }
        members
    }

    /// The group that a plain name may be a misspelling of, unless the name is one of that group's
    /// members.
    pub fn similar_to(&self, mention: &Mention) -> Option<String> {
        let Form::Plain(text) = &mention.form else { return None };
        let name = closest(text, self.0.keys().map(String::as_str))?;
        let is_own =
            |(_, members): &(Place, Vec<Mention>)| members.iter().any(|it| it.form.text() == *text);
        if text.contains(['*', '=']) || self.0.get(name).is_some_and(is_own) {
            return None;
        }
        Some(name.to_owned())
    }
}
