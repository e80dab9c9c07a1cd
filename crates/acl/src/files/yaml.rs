//! YAML as a tree that remembers lines. Scalars stay as typed, so `no` and `007` are names.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarKind, Tag};
use serde_json::Value as Json;

use super::causes::{Malformed, Unusable, is_template};

pub const MAX_DEPTH: usize = 64;
/// The most text that the aliases of one file may expand to. Each value counts [`NODE_WEIGHT`]
/// extra.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;
const NODE_WEIGHT: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    Scalar(Rc<str>, Style),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
    /// A value that Palisade cannot use. It is an error only if it is read, since a file of Ansible
    /// variables may hold such values for other tasks.
    Unusable(Unusable),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Quoted,
    /// A `|` block, whose lines are lines of the file.
    Lines,
    /// A number or boolean from Ansible, whose spelling is lost.
    Converted,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Rc<str>,
    pub line: usize,
    pub value: Node,
}

/// The documents of a file.
pub fn parse(text: &str) -> Result<Vec<Node>, Malformed> {
    if text.starts_with("$ANSIBLE_VAULT;") {
        return Err(Unusable::Vault.at(1));
    }
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Malformed::syntax(text, &error))?;
        builder.take(event, span.start.line())?;
    }
    Ok(builder.documents)
}

#[derive(Default)]
struct Builder {
    documents: Vec<Node>,
    open: Vec<Collection>,
    anchors: HashMap<usize, (Node, Size)>,
    alias_bytes: usize,
}

struct Collection {
    line: usize,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

/// How large a node is with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    depth: usize,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), Malformed> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let node = Node { line, content: scalar(&value, style.kind(), tag.as_deref()) };
                self.add(node, Size { bytes: NODE_WEIGHT + value.len(), depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                self.open.push(Collection {
                    line,
                    anchor,
                    children: Vec::new(),
                    size: Size::default(),
                });
                self.check_depth(0, line)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Collection { line, anchor, children, size }) = self.open.pop() else {
                    return Ok(());
                };
                let is_list = matches!(event, Event::SequenceEnd { .. });
                let content = if is_list { Content::List(children.into()) } else { map(children)? };
                let size = Size { bytes: size.bytes + NODE_WEIGHT, depth: size.depth + 1 };
                self.add(Node { line, content }, size, anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let fix = "Write the value out.";
                let circular =
                    || Malformed { line, text: "this alias is inside its own anchor".into(), fix };
                let (node, size) = self.anchors.get(&anchor_id).cloned().ok_or_else(circular)?;
                self.alias_bytes += size.bytes;
                if self.alias_bytes > MAX_ALIAS_BYTES {
                    let text = format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20);
                    return Err(Malformed {
                        line,
                        text,
                        fix: "Use fewer aliases, or split the file.",
                    });
                }
                self.add(node, size, 0)
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Malformed> {
        self.check_depth(size.depth, node.line)?;
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size = Size {
                    bytes: parent.size.bytes + size.bytes,
                    depth: parent.size.depth.max(size.depth),
                };
                parent.children.push(node);
            }
            None => self.documents.push(node),
        }
        Ok(())
    }

    fn check_depth(&self, below: usize, line: usize) -> Result<(), Malformed> {
        if self.open.len() + below <= MAX_DEPTH {
            return Ok(());
        }
        Err(Malformed {
            line,
            text: format!("values nest more than {MAX_DEPTH} deep"),
            fix: "Flatten them.",
        })
    }
}

fn scalar(text: &str, kind: ScalarKind, tag: Option<&Tag>) -> Content {
    let style = match kind {
        ScalarKind::Plain if tag.is_none() => Style::Plain,
        ScalarKind::Literal => Style::Lines,
        _ => Style::Quoted,
    };
    match tag.filter(|tag| tag.is_custom()).map(Tag::suffix) {
        Some("unsafe") => Content::Scalar(text.into(), style),
        Some("vault" | "vault-encrypted") => Content::Unusable(Unusable::Vault),
        Some(_) => Content::Unusable(Unusable::Tag),
        None if is_template(text) => Content::Unusable(Unusable::Template),
        None if style == Style::Plain && matches!(text, "" | "~" | "null" | "Null" | "NULL") => {
            Content::Null
        }
        None => Content::Scalar(text.into(), style),
    }
}

fn map(children: Vec<Node>) -> Result<Content, Malformed> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut children = children.into_iter();
    while let (Some(Node { line, content }), Some(value)) = (children.next(), children.next()) {
        let key = match content {
            Content::Scalar(key, Style::Plain) if &*key == "<<" => {
                merged.push(value);
                continue;
            }
            Content::Scalar(key, _) => key,
            Content::Null => "null".into(),
            Content::Unusable(cause) => return Ok(Content::Unusable(cause)),
            // Unquoted, `{{ variable }}` is a map whose key is a map.
            Content::List(_) | Content::Map(_) => return Ok(Content::Unusable(Unusable::Template)),
        };
        if !seen.insert(key.clone()) {
            let fix = "Keep one, or put a `-` before it to start a new item.";
            return Err(Malformed {
                line,
                text: format!("{} appears twice in one map", mention(&key)),
                fix,
            });
        }
        entries.push(Entry { key, line, value });
    }
    for source in merged.iter().flat_map(Node::items) {
        let Content::Map(inherited) = &source.content else {
            let fix = "Give it an alias of a map, or a list of them.";
            return Err(Malformed { line: source.line, text: "`<<` merges only maps".into(), fix });
        };
        entries.extend(inherited.iter().filter(|entry| seen.insert(entry.key.clone())).cloned());
    }
    Ok(Content::Map(entries.into()))
}

/// Names a key in a message. One that does not look like a field name is not quoted, since it may
/// be a misplaced secret.
pub fn mention(key: &str) -> String {
    let is_name =
        key.len() <= 32 && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
    if is_name { format!("`{key}`") } else { "this key".into() }
}

impl Node {
    /// The items of a list. A lone value counts as a list of one, as it does for Ansible.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The arguments that Ansible passes, which it has already rendered.
    pub fn from_json(json: &Json) -> Self {
        let entry = |(key, value): (&String, &Json)| Entry {
            key: key.as_str().into(),
            line: 0,
            value: Self::from_json(value),
        };
        let content = match json {
            Json::Null => Content::Null,
            Json::String(text) => Content::Scalar(text.as_str().into(), Style::Quoted),
            Json::Array(items) => Content::List(items.iter().map(Self::from_json).collect()),
            Json::Object(members) => Content::Map(members.iter().map(entry).collect()),
            other => Content::Scalar(other.to_string().into(), Style::Converted),
        };
        Self { line: 0, content }
    }
}
