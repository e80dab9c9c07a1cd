//! The page's data. Most nodes and edges differ only in their names, so what they share is written
//! once.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::map::{Edge, Finding, Map, Mark, Node};

/// Values that are written once, and referred to by their index.
#[derive(Default)]
struct Shared {
    values: Vec<Json>,
    places: HashMap<String, usize>,
}

impl Shared {
    fn place(&mut self, value: Json) -> usize {
        *self.places.entry(value.to_string()).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }
}

/// The map in a compact form, which `estate.js` unpacks.
pub fn pack(map: &Map) -> Json {
    let mut shared = Shared::default();
    let nodes: Json = map.nodes.iter().map(|it| node(it, &mut shared)).collect();
    let edges: Json = map.edges.iter().map(|it| edge(it, map, &mut shared)).collect();
    let mut marks: Vec<_> = map.findings.iter().map(|it| finding(it, &mut shared)).collect();
    marks.extend(map.marks.iter().map(|it| mark(it, &mut shared)));
    let mut packed = json!({
        "title": map.title, "noun": map.noun, "default": map.default, "notes": map.notes,
        "groupings": map.groupings, "layers": map.layers,
    });
    // These large lists are moved in, since `json!` would copy them.
    let lists = [
        ("nodes", nodes),
        ("edges", edges),
        ("marks", marks.into()),
        ("shared", shared.values.into()),
    ];
    if let Json::Object(members) = &mut packed {
        members.extend(lists.map(|(key, list)| (key.to_owned(), list)));
    }
    packed
}

fn node(node: &Node, shared: &mut Shared) -> Json {
    let Node { name, kind, detail, wildcards, fallback, groups, members } = node;
    let traits = json!({
        "kind": kind, "detail": detail, "wildcards": wildcards, "fallback": fallback, "groups": groups,
    });
    json!([name, members, shared.place(traits)])
}

fn edge(edge: &Edge, map: &Map, shared: &mut Shared) -> Json {
    let Edge { source, destination, access, label, reasons } = edge;
    let name = |place: &usize| map.nodes.get(*place).map_or("", |node| &node.name);
    let own_path = format!("{} => {}", name(source), name(destination));
    let reasons: Vec<Vec<_>> = reasons.iter().map(|it| it.split(&own_path).collect()).collect();
    let traits = json!({"access": access, "label": label, "reasons": reasons});
    json!([source, destination, shared.place(traits)])
}

fn finding(finding: &Finding, shared: &mut Shared) -> Json {
    let Finding { kind, text, source, node } = finding;
    let traits = json!({"layer": "findings", "kind": kind, "lines": [], "via": []});
    json!([text, source.as_slice(), node.as_slice(), shared.place(traits)])
}

fn mark(mark: &Mark, shared: &mut Shared) -> Json {
    let Mark { kind, title, lines, sources, destinations, via } = mark;
    let traits = json!({"layer": kind.layer(), "kind": kind, "lines": lines, "via": via});
    json!([title, sources, destinations, shared.place(traits)])
}
