//! A right: what Consul asks of a token before it serves a call.

use std::fmt;

use crate::rule::{Grant, Label, Level, Resource, Rules, Scope, Target};

/// The name of an intention that stands for every service.
pub(crate) const WILDCARD: &str = "*";

/// One access to one thing, such as writing the key `app/config`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub resource: Resource,
    /// Empty for resources such as `operator`, of which there is one.
    pub name: String,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    List,
    Write,
    /// Writing every key that starts with the name, as a recursive delete does.
    WritePrefix,
}

impl Access {
    /// The word for it in Consul's API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::List => "list",
            Self::Write => "write",
            Self::WritePrefix => "write-prefix",
        }
    }

    /// The lowest level that gives it.
    pub fn level(self) -> Level {
        match self {
            Self::Read => Level::Read,
            Self::List => Level::List,
            Self::Write | Self::WritePrefix => Level::Write,
        }
    }
}

impl Level {
    pub fn gives(self, access: Access) -> bool {
        self != Self::Deny && self >= access.level()
    }
}

impl Resource {
    /// The resources that a right can be about.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::SINGLE.into_iter().chain(Self::LABELLED).chain([Self::Intentions])
    }

    /// The word for it in a right.
    pub fn noun(self) -> &'static str {
        if self == Self::Intentions { "intention" } else { self.name() }
    }

    pub fn has_names(self) -> bool {
        self == Self::Intentions || Self::LABELLED.contains(&self)
    }

    /// The kinds of access to one of them, weakest first.
    pub fn accesses(self) -> &'static [Access] {
        match self {
            Self::Key => &[Access::Read, Access::List, Access::Write],
            _ => &[Access::Read, Access::Write],
        }
    }

    /// The resource whose rules give its labels: intentions are set inside service rules.
    pub fn labelled_by(self) -> Self {
        if self == Self::Intentions { Self::Service } else { self }
    }
}

impl Right {
    pub fn new(access: Access, resource: Resource, name: &str) -> Self {
        Self { resource, name: name.into(), access }
    }

    /// Reads the words of a command, such as `write key app/config`. The error says what to write.
    pub fn parse(access: &str, resource: &str, name: Option<&str>) -> Result<Self, String> {
        let resource = parse_resource(resource)?;
        let mut accesses = resource.accesses().to_vec();
        if resource == Resource::Key {
            accesses.push(Access::WritePrefix);
        }
        let Some(&access) = accesses.iter().find(|it| it.name().eq_ignore_ascii_case(access))
        else {
            let names: Vec<_> = accesses.iter().map(|it| it.name()).collect();
            let (noun, names) = (resource.noun(), names.join(", "));
            return Err(format!("{access:?} is not an access to `{noun}`; use one of {names}"));
        };
        match (resource.has_names(), name) {
            (true, None) => Err(format!("`{}` needs a name after it", resource.noun())),
            (false, Some(_)) => Err(format!("`{}` takes no name", resource.noun())),
            _ => Ok(Self::new(access, resource, name.unwrap_or_default())),
        }
    }

    /// The narrowest label of a rule that gives it.
    pub fn label(&self) -> Option<Label> {
        if self.resource == Resource::Intentions && self.name == WILDCARD {
            return Some(Label::prefix(""));
        }
        let is_prefix = self.access == Access::WritePrefix;
        if !self.resource.has_names() {
            return None;
        }
        Some(Label { name: self.name.clone(), is_prefix })
    }
}

fn parse_resource(word: &str) -> Result<Resource, String> {
    let is_named = |it: &Resource| [it.noun(), it.name()].contains(&word.to_lowercase().as_str());
    if let Some(resource) = Resource::all().find(is_named) {
        return Ok(resource);
    }
    let nouns: Vec<_> = Resource::all().map(Resource::noun).collect();
    let stem = word.strip_suffix("_prefix").unwrap_or(word);
    Err(match crate::closest(stem, &nouns) {
        Some(noun) if stem != word => format!("ask about one name, as in `{noun} NAME`"),
        Some(noun) => format!("there is no resource {word:?}; did you mean `{noun}`?"),
        None => format!("there is no resource {word:?}; use one of {}", nouns.join(", ")),
    })
}

impl Label {
    pub fn exact(name: &str) -> Self {
        Self { name: name.into(), is_prefix: false }
    }

    pub fn prefix(name: &str) -> Self {
        Self { name: name.into(), is_prefix: true }
    }

    pub fn covers(&self, name: &str) -> bool {
        if self.is_prefix { name.starts_with(&self.name) } else { name == self.name }
    }
}

impl Rules {
    /// Adds a rule outside any namespace or partition block.
    pub fn grant(&mut self, resource: Resource, label: Option<Label>, level: Level) {
        let target = Target { scope: Scope::default(), resource, label };
        self.add(target, Grant { level, has_capitals: false });
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.access.name(), self.resource.noun())?;
        if self.resource.has_names() {
            write!(f, " {}", crate::quote(&self.name))?;
        }
        Ok(())
    }
}
