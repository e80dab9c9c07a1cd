//! From the syntax tree to rules, noting everything that Consul would refuse or skip.

use std::borrow::Cow;
use std::slice;

use crate::rule::{Grant, Label, Resource, Scope, Target};
use crate::syntax::{Item, Value};
use crate::{Parsed, RuleProblem, Severity, advice, closest, quote};

const NESTED_JSON_FIX: &str =
    "In JSON, put the body of each inner rule in a list: `\"web\": [{\"policy\": \"read\"}]`.";

pub fn read(items: &[Item], parsed: &mut Parsed) {
    Reader { parsed, scope: Scope::default() }.rules(items);
}

struct Reader<'a> {
    parsed: &'a mut Parsed,
    scope: Scope,
}

/// One `word "label" { body }`.
struct Block<'a> {
    word: &'a str,
    label: Label,
    body: Cow<'a, [Item]>,
    line: usize,
}

impl Reader<'_> {
    fn rules(&mut self, items: &[Item]) {
        let mut singles = Resource::SINGLE.to_vec();
        if self.scope != Scope::default() {
            singles.push(Resource::Scope);
        }
        for &resource in &singles {
            if let Some((grant, line)) = self.level(items, resource.name(), resource) {
                self.add(resource, None, grant, line);
            }
        }
        for item in items {
            let name = item.name.to_lowercase();
            let word = name.strip_suffix("_prefix").unwrap_or(&name);
            let labelled = Resource::LABELLED.into_iter().find(|resource| resource.name() == word);
            if labelled.is_some() || self.inner_scopes().contains(&word) {
                for block in self.blocks(item, word) {
                    match labelled {
                        Some(resource) => self.rule(resource, block),
                        None => self.enter(word, block),
                    }
                }
            } else if word == "identity" {
                // A rule of the v2 catalog. Versions that have that catalog accept it, and others
                // skip it.
                self.keep(item.to_string());
            } else if !singles.iter().any(|resource| resource.name() == name) {
                self.unknown_rule(item);
            }
        }
    }

    fn inner_scopes(&self) -> &'static [&'static str] {
        match self.scope {
            Scope { partition: None, namespace: None } => &["namespace", "partition"],
            Scope { namespace: None, .. } => &["namespace"],
            _ => &[],
        }
    }

    fn enter(&mut self, word: &str, block: Block<'_>) {
        let mut scope = self.scope.clone();
        let slot = if word == "partition" { &mut scope.partition } else { &mut scope.namespace };
        *slot = Some(block.label);
        Reader { parsed: self.parsed, scope }.rules(&block.body);
    }

    /// The blocks of `key "a" {…}`, and of its other spelling, `key { "a" {…} "b" {…} }`.
    fn blocks<'i>(&mut self, item: &'i Item, stem: &str) -> Vec<Block<'i>> {
        let word = item.name.as_str();
        let is_prefix = word.to_lowercase() != stem;
        let candidates: Vec<_> = match (item.labels.split_first(), &item.value) {
            (Some((label, extra)), _) => vec![(label, extra, item)],
            (None, Value::Block(inner)) => {
                inner.iter().map(|i| (&i.name, i.labels.as_slice(), i)).collect()
            }
            (None, Value::List(values)) if values.is_empty() => Vec::new(),
            (None, _) => {
                self.note(lacks_label(word, item.line));
                Vec::new()
            }
        };
        let is_scope = self.inner_scopes().contains(&stem);
        let mut blocks = Vec::new();
        for (name, extra_labels, source) in candidates {
            let line = source.line;
            let body = match (&source.value, extra_labels) {
                (Value::Block(body), []) => Cow::from(body),
                // In JSON, the name of a nested block is read as one more label. Consul turns it
                // back into a block, but only for one level.
                (value, [inner]) if is_scope => {
                    let (name, value) = (inner.clone(), value.clone());
                    Cow::from(vec![Item { name, labels: Vec::new(), value, line }])
                }
                (_, [_]) => {
                    let problem = format!("`{word}` takes one label, not two");
                    self.note(RuleProblem::refused(line, problem, form(word)));
                    continue;
                }
                (Value::Block(body), _) => {
                    let problem =
                        format!("Consul ignores all but the first label of this `{word}`");
                    let fix = if is_scope { NESTED_JSON_FIX.into() } else { form(word) };
                    self.note(RuleProblem::ignored(line, problem, fix));
                    Cow::from(body)
                }
                _ if name.eq_ignore_ascii_case("policy") => {
                    let problem =
                        format!("`{word}` has no label, so the rule covers the name \"policy\"");
                    self.note(RuleProblem::ignored(line, problem, form(word)));
                    Cow::from(slice::from_ref(source))
                }
                _ => {
                    self.note(lacks_label(word, line));
                    continue;
                }
            };
            blocks.push(Block { word, label: Label { name: name.clone(), is_prefix }, body, line });
        }
        blocks
    }

    fn rule(&mut self, resource: Resource, block: Block<'_>) {
        let heading = format!("{} {}", block.word.to_lowercase(), quote(&block.label.name));
        let noted = self.parsed.findings.len();
        let policy = self.level(&block.body, "policy", resource);
        let mut new_findings = self.parsed.findings.iter().skip(noted);
        let is_already_refused = new_findings.any(|it| it.severity == Severity::Refused);
        match policy {
            Some((grant, _)) => self.add(resource, Some(&block.label), grant, block.line),
            None if is_already_refused => {}
            None => {
                let fix = format!("Add `policy` with one of {}.", levels(resource));
                self.note(RuleProblem::refused(
                    block.line,
                    format!("`{heading}` has no policy"),
                    fix,
                ));
            }
        }
        let mut known = vec!["policy"];
        if resource == Resource::Service {
            known.push("intentions");
            if let Some((grant, line)) = self.level(&block.body, "intentions", Resource::Intentions)
            {
                self.add(Resource::Intentions, Some(&block.label), grant, line);
            }
        }
        let mut others = Vec::new();
        for item in
            block.body.iter().filter(|i| !known.iter().any(|k| i.name.eq_ignore_ascii_case(k)))
        {
            let is_sentinel = item.name.eq_ignore_ascii_case("sentinel")
                && matches!(resource, Resource::Key | Resource::Node | Resource::Service);
            if !is_sentinel {
                let problem = format!("Consul ignores `{}` in a `{}` rule", item.name, block.word);
                let fix = match closest(&item.name, &known) {
                    Some(name) => format!("Did you mean `{name}`?"),
                    None => format!("This rule takes only `{}`.", known.join("` and `")),
                };
                self.note(RuleProblem::ignored(item.line, problem, fix));
            }
            others.push(item.to_string());
        }
        if let Some((grant, _)) = policy
            && !others.is_empty()
        {
            self.keep(format!("{heading} {{ policy = {grant} {} }}", others.join(" ")));
        }
    }

    /// The level that `attribute` sets among `items`, and its line. An empty one counts as unset.
    fn level(
        &mut self,
        items: &[Item],
        attribute: &str,
        resource: Resource,
    ) -> Option<(Grant, usize)> {
        let mut last: Option<(&String, usize)> = None;
        for item in items.iter().filter(|item| item.name.eq_ignore_ascii_case(attribute)) {
            let text = match &item.value {
                Value::Text(text) if item.labels.is_empty() => text,
                Value::Bare(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => text,
                _ => {
                    let fix = format!(
                        "Write `{attribute} = \"read\"`, or another level, with no label or block."
                    );
                    self.note(RuleProblem::refused(
                        item.line,
                        format!("`{attribute}` takes only a level"),
                        fix,
                    ));
                    continue;
                }
            };
            if let Some((_, line)) = last.replace((text, item.line)) {
                let problem = format!(
                    "`{attribute}` is set again on line {}, so Consul ignores this one, or from \
                     1.20 refuses the policy",
                    item.line
                );
                self.note(RuleProblem::ignored(line, problem, "Keep one of them."));
            }
        }
        let (text, line) = last.filter(|(text, _)| !text.is_empty())?;
        let Some(&level) =
            resource.levels().iter().find(|level| text.eq_ignore_ascii_case(level.name()))
        else {
            let fix = match closest(text, resource.levels().iter().map(|level| level.name())) {
                Some(name) => format!("Did you mean \"{name}\"?"),
                None => format!("Use one of {}.", levels(resource)),
            };
            self.note(RuleProblem::refused(
                line,
                format!("{} is not a level for `{}`", quote(text), resource.name()),
                fix,
            ));
            return None;
        };
        let has_capitals = text != level.name();
        if has_capitals {
            let problem =
                format!("Consul ignores \"{text}\" whenever another rule covers the same name");
            self.note(RuleProblem::ignored(line, problem, format!("Write \"{}\".", level.name())));
        }
        Some((Grant { level, has_capitals }, line))
    }

    fn add(&mut self, resource: Resource, label: Option<&Label>, grant: Grant, line: usize) {
        let target = Target { scope: self.scope.clone(), resource, label: label.cloned() };
        let is_global = matches!(
            resource,
            Resource::Operator | Resource::Keyring | Resource::Event | Resource::Query
        );
        let outside_default = |label: &Label| !label.is_prefix && label.name != "default";
        if is_global && self.scope.namespace.as_ref().is_some_and(outside_default) {
            let problem =
                format!("`{}` has no effect outside the default namespace", resource.name());
            self.note(RuleProblem::ignored(line, problem, "Move it out of the namespace block."));
        }
        if let Some(earlier) =
            self.parsed.rules.add(target.clone(), grant).filter(|earlier| *earlier != grant)
        {
            let winner = if grant.prevails_over(earlier) { grant } else { earlier };
            let problem = format!(
                "`{}` is both {earlier} and {grant}, and {winner} prevails",
                target.heading()
            );
            self.note(RuleProblem {
                severity: Severity::Overridden,
                ..RuleProblem::ignored(line, problem, "Keep one of them.")
            });
        }
    }

    fn unknown_rule(&mut self, item: &Item) {
        let fix = advice::for_unknown_rule(&item.name, self.inner_scopes());
        // Consul tries to decode these two names into internal fields of the policy, and fails.
        let is_bookkeeping = item.name.eq_ignore_ascii_case("revision")
            || (item.name.eq_ignore_ascii_case("id")
                && matches!(item.value, Value::Block(_) | Value::List(_)));
        self.note(if is_bookkeeping {
            RuleProblem::refused(item.line, format!("`{}` is not a rule", item.name), "Remove it.")
        } else {
            RuleProblem::ignored(
                item.line,
                format!("Consul has no `{}` rule here, and ignores it", item.name),
                fix,
            )
        });
        self.keep(item.to_string());
    }

    fn keep(&mut self, opaque: String) {
        self.parsed.rules.opaque.insert((self.scope.clone(), opaque));
    }

    fn note(&mut self, finding: RuleProblem) {
        self.parsed.findings.push(finding);
    }
}

fn lacks_label(word: &str, line: usize) -> RuleProblem {
    RuleProblem::refused(line, format!("`{word}` needs a label and a block"), form(word))
}

fn form(word: &str) -> String {
    format!("Write `{word} \"name\" {{ policy = \"read\" }}`.")
}

fn levels(resource: Resource) -> String {
    let names: Vec<_> = resource.levels().iter().map(|level| quote(level.name())).collect();
    names.join(", ")
}
