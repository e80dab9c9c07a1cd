//! Typed access to the tree. A wrong value is noted and read as absent, so that reading goes on.

use palisade_model::Choice;
use std::path::Path;

use super::secret::Secrets;
use super::yaml::{Content, Entry, Node, Style, mention};
use crate::problem::{Place, Problems, suggest};

pub struct Reader<'a> {
    pub file: Place,
    /// What `{file: PATH}` is relative to.
    pub folder: &'a Path,
    pub secrets: Secrets,
    pub problems: &'a mut Problems,
}

impl<'a> Reader<'a> {
    /// For a file that holds no secrets.
    pub fn of(file: &Place, problems: &'a mut Problems) -> Self {
        Self { file: file.clone(), folder: Path::new(""), secrets: Secrets::Required, problems }
    }

    pub fn error(&mut self, line: usize, text: impl Into<String>, fix: impl Into<String>) {
        self.problems.error(&self.file.at(line), text, fix);
    }

    /// Notes that `node`, which is the value of `key`, is not `expected`.
    pub fn mismatch<T>(&mut self, node: &Node, key: &str, expected: &str) -> Option<T> {
        let key = mention(key);
        match node.content {
            Content::Unusable(cause) => {
                let (problem, fix) = cause.explain();
                self.error(node.line, format!("{key} is {problem}"), fix);
            }
            Content::Scalar(_, Style::Converted) => {
                let problem =
                    format!("Ansible read {key} as a number or a boolean, not as {expected}");
                self.error(node.line, problem, "Put it in quotes.");
            }
            Content::Null => {
                self.error(
                    node.line,
                    format!("{key} has no value"),
                    format!("Give it {expected}; empty text is `\"\"`."),
                );
            }
            _ => self.error(
                node.line,
                format!("{key} takes {expected}"),
                "Check its value and indentation.",
            ),
        }
        None
    }

    pub fn text(&mut self, node: &Node, key: &str) -> Option<String> {
        match &node.content {
            Content::Scalar(text, style) if *style != Style::Converted => Some(text.to_string()),
            _ => self.mismatch(node, key, "text"),
        }
    }

    pub fn flag(&mut self, node: &Node, key: &str) -> Option<bool> {
        let word = match &node.content {
            Content::Scalar(text, _) => text.to_lowercase(),
            _ => String::new(),
        };
        match word.as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => self.mismatch(node, key, "`true` or `false`"),
        }
    }

    pub fn entries<'n>(&mut self, node: &'n Node, key: &str) -> Option<&'n [Entry]> {
        match &node.content {
            Content::Map(entries) => Some(entries),
            _ => self.mismatch(node, key, "a map of fields"),
        }
    }

    /// Reads the map `node` with `read`, then reports the keys that `read` did not ask for.
    pub fn object<T>(
        &mut self,
        node: &Node,
        key: &str,
        read: impl FnOnce(&mut Fields<'_, 'a>) -> T,
    ) -> Option<T> {
        let entries = self.entries(node, key)?;
        let mut fields = Fields { reader: self, entries, line: node.line, asked: Vec::new() };
        let value = read(&mut fields);
        let asked = fields.asked;
        for entry in entries.iter().filter(|entry| !asked.contains(&&*entry.key)) {
            let fix = suggest(
                &entry.key,
                asked.iter().copied(),
                &format!("The fields are {}.", asked.join(", ")),
            );
            self.error(
                entry.line,
                format!("{} is not a field of `{key}`", mention(&entry.key)),
                fix,
            );
        }
        Some(value)
    }
}

/// One map. A null value counts as an absent one.
pub struct Fields<'f, 'a> {
    pub reader: &'f mut Reader<'a>,
    pub line: usize,
    entries: &'f [Entry],
    asked: Vec<&'static str>,
}

impl<'f, 'a> Fields<'f, 'a> {
    pub fn get(&mut self, key: &'static str) -> Option<&'f Node> {
        if !self.asked.contains(&key) {
            self.asked.push(key);
        }
        let entry = self.entries.iter().find(|entry| &*entry.key == key)?;
        Some(&entry.value).filter(|node| !matches!(node.content, Content::Null))
    }

    /// Reports each key without a value. Use it where leaving a key out means "any".
    pub fn refuse_empty_values(&mut self) {
        for entry in self.entries.iter().filter(|it| matches!(it.value.content, Content::Null)) {
            self.reader.error(
                entry.line,
                format!("{} has no value", mention(&entry.key)),
                "Give it one, or remove it.",
            );
        }
    }

    pub fn place(&self) -> Place {
        self.reader.file.at(self.line)
    }

    /// Notes a problem at `key`, or at the start of the map if it lacks that key.
    pub fn error(&mut self, key: &str, text: impl Into<String>, fix: impl Into<String>) {
        let line = self
            .entries
            .iter()
            .find(|entry| &*entry.key == key)
            .map_or(self.line, |entry| entry.line);
        self.reader.error(line, text, fix);
    }

    pub fn optional(&mut self, key: &'static str) -> Option<String> {
        let node = self.get(key)?;
        self.reader.text(node, key)
    }

    /// Like [`Self::optional`], for a value such as a port, which Ansible may pass as a number.
    pub fn word(&mut self, key: &'static str) -> Option<String> {
        match &self.get(key)?.content {
            Content::Scalar(text, _) => Some(text.to_string()),
            _ => self.optional(key),
        }
    }

    pub fn text(&mut self, key: &'static str) -> String {
        self.optional(key).unwrap_or_default()
    }

    pub fn required(&mut self, key: &'static str) -> String {
        let text = self.optional(key);
        if self.get(key).is_none() || text.as_deref() == Some("") {
            self.error(key, format!("`{key}` is missing"), "Add it.");
        }
        text.unwrap_or_default()
    }

    /// Reads text, and reports it if `check` rejects it. The error of `check` says what it must be.
    pub fn checked(
        &mut self,
        key: &'static str,
        check: fn(&str) -> Result<String, String>,
    ) -> String {
        let text = self.text(key);
        if !text.is_empty()
            && let Err(demand) = check(&text)
        {
            self.error(key, format!("`{key}` is not valid"), format!("It {demand}."));
        }
        text
    }

    pub fn choice(&mut self, key: &'static str, choices: &[&'static str]) -> String {
        let text = self.text(key);
        if !text.is_empty() && !choices.contains(&text.as_str()) {
            let fix = suggest(
                &text,
                choices.iter().copied(),
                &format!("Use one of {}.", choices.join(", ")),
            );
            self.error(key, format!("`{key}` has an unknown value"), fix);
        }
        text
    }

    /// Like [`Self::choice`], among the words of an enum.
    pub fn variant<T: Choice>(&mut self, key: &'static str) -> T {
        T::from_word(&self.choice(key, T::CHOICES))
    }

    pub fn flag(&mut self, key: &'static str) -> Option<bool> {
        let node = self.get(key)?;
        self.reader.flag(node, key)
    }

    pub fn texts<C: FromIterator<String>>(&mut self, key: &'static str) -> C {
        let items = self.get(key).map(Node::items).unwrap_or_default();
        items.iter().filter_map(|item| self.reader.text(item, key)).collect()
    }

    pub fn objects<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Fields<'_, 'a>) -> T,
    ) -> Vec<T> {
        let items = self.get(key).map(Node::items).unwrap_or_default();
        items.iter().filter_map(|item| self.reader.object(item, key, &mut read)).collect()
    }

    /// Whether the object has `state: absent`.
    pub fn is_absent(&mut self) -> bool {
        self.choice("state", &["present", "absent"]) == "absent"
    }
}
