//! Replaces the ids in request paths by placeholders, so that no id is stored and a long log takes
//! little memory.

use std::collections::BTreeMap;

use palisade_access::Pattern;
use palisade_access::traffic::Fate;

const NUMBER: &str = "{number}";
const UUID: &str = "{uuid}";
const ID: &str = "{id}";
const REST: &str = "{rest}";
/// Each placeholder, with what it stands for.
const PLACEHOLDERS: [(&str, &str); 4] = [
    (NUMBER, "[0-9]+"),
    (UUID, "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"),
    (ID, "[^/]+"),
    (REST, ".*"),
];
/// A segment after one of these is taken for a person's name, and is replaced too.
const PEOPLE: [&str; 12] = [
    "u",
    "user",
    "users",
    "account",
    "accounts",
    "customer",
    "customers",
    "member",
    "members",
    "people",
    "profile",
    "profiles",
];
const LONGEST_WORD: usize = 64;
const MAX_DEPTH: usize = 16;
/// If one position has more distinct segments than this, they are taken for ids.
const MAX_SIBLINGS: usize = 50;
/// Beyond so many segments for one pair, new paths end in [`REST`].
const MAX_NODES: usize = 1000;

/// The requests of one pair.
#[derive(Default)]
pub(super) struct PathTree {
    root: Node,
    nodes: usize,
}

#[derive(Default)]
struct Node {
    children: BTreeMap<String, Node>,
    /// Its children have become one [`ID`].
    is_folded: bool,
    counts: Vec<(String, Fate, u64)>,
}

impl PathTree {
    /// `path` starts with a slash.
    pub fn add(&mut self, method: &str, path: &str, fate: Fate) {
        let mut node = &mut self.root;
        for (depth, mut segment) in segments(path).enumerate() {
            if !node.children.contains_key(segment) && node.children.len() >= MAX_SIBLINGS {
                node.fold();
            }
            if node.is_folded && !segment.is_empty() && segment != REST {
                segment = ID;
            }
            if !node.children.contains_key(segment) {
                if depth >= MAX_DEPTH || self.nodes >= MAX_NODES {
                    segment = REST;
                }
                self.nodes += usize::from(segment != REST);
            }
            node = node.children.entry(segment.to_owned()).or_default();
            if segment == REST {
                break;
            }
        }
        node.count(method, fate, 1);
    }

    /// Each method and path, with a result and its count.
    pub fn into_requests(self) -> Vec<(String, String, Fate, u64)> {
        let (mut requests, mut waiting) = (Vec::new(), vec![(String::new(), self.root)]);
        while let Some((path, node)) = waiting.pop() {
            let counts = node.counts.into_iter();
            requests
                .extend(counts.map(|(method, fate, count)| (method, path.clone(), fate, count)));
            waiting
                .extend(node.children.into_iter().map(|(it, node)| (format!("{path}/{it}"), node)));
        }
        requests
    }
}

impl Node {
    fn count(&mut self, method: &str, fate: Fate, more: u64) {
        match self.counts.iter_mut().find(|it| it.0 == method && it.1 == fate) {
            Some((_, _, count)) => *count += more,
            None => self.counts.push((method.to_owned(), fate, more)),
        }
    }

    fn fold(&mut self) {
        self.is_folded = true;
        for (segment, child) in std::mem::take(&mut self.children) {
            let segment = if segment.is_empty() || segment == REST { segment } else { ID.into() };
            self.children.entry(segment).or_default().merge(child);
        }
    }

    fn merge(&mut self, other: Self) {
        for (method, fate, count) in other.counts {
            self.count(&method, fate, count);
        }
        for (segment, child) in other.children {
            self.children.entry(segment).or_default().merge(child);
        }
        if self.is_folded || other.is_folded || self.children.len() > MAX_SIBLINGS {
            self.fold();
        }
    }
}

/// The segments of a path without its query, with a placeholder for each id.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    let mut previous = "";
    path.split(['?', '#']).next().unwrap_or_default().split('/').skip(1).map(move |segment| {
        let follows_people = PEOPLE.iter().any(|it| it.eq_ignore_ascii_case(previous));
        previous = segment;
        match placeholder(segment) {
            Some(placeholder) => placeholder,
            None if follows_people && !segment.is_empty() => ID,
            None => segment,
        }
    })
}

fn placeholder(segment: &str) -> Option<&'static str> {
    if segment.is_empty() {
        return None;
    }
    if let Some((own, _)) = PLACEHOLDERS.iter().find(|(it, _)| *it == segment) {
        return Some(own);
    }
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let is_hex = |part: &str| part.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    let parts = || segment.split('-');
    if digits == segment.len() {
        return Some(NUMBER);
    }
    if segment.len() == 36 && parts().map(str::len).eq([8, 4, 4, 4, 12]) && parts().all(is_hex) {
        return Some(UUID);
    }
    // `v1`, `oauth2` and `shop.v1.Orders` are words.
    let is_word = segment.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
        && digits <= 2
        && segment.len() <= LONGEST_WORD
        && !(segment.len() >= 8 && is_hex(segment));
    if is_word { None } else { Some(ID) }
}

pub(crate) fn generalised(path: &str) -> String {
    segments(path).flat_map(|segment| ["/", segment]).collect()
}

/// What comes before the first placeholder; `None` if there is none.
pub(crate) fn fixed_start(path: &str) -> Option<String> {
    let is_fixed = |segment: &&str| PLACEHOLDERS.iter().all(|(it, _)| it != segment);
    let fixed: Vec<_> = path.split('/').take_while(is_fixed).collect();
    (fixed.len() < path.split('/').count()).then(|| fixed.join("/") + "/")
}

/// A regular expression for the paths that it stands for.
pub(crate) fn expression(path: &str) -> String {
    let part = |segment: &str| match PLACEHOLDERS.iter().find(|(it, _)| *it == segment) {
        Some((_, expression)) => (*expression).to_owned(),
        None => Pattern::escape(segment),
    };
    path.split('/').map(part).collect::<Vec<_>>().join("/")
}
