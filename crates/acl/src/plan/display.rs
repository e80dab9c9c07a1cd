//! A plan as text and as JSON. Neither form includes a step's body.

use std::fmt;

use palisade_consul::acl::TOKENS;
use palisade_output::{counted, plain_line};
use serde_json::{Value, json};

use super::{Action, Plan, Step, rights};
use crate::mesh::Rescue;

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }

    fn sign(self) -> &'static str {
        match self {
            Self::Create => "+",
            Self::Update => "~",
            Self::Replace => "-/+",
            Self::Delete => "-",
        }
    }
}

impl Step {
    /// Such as `token "web" in dc2`.
    pub fn title(&self) -> String {
        let place = self.datacenter.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{} {:?}{place}", self.kind.noun, self.name)
    }

    pub fn to_json(&self) -> Value {
        json!({
            "action": self.action.name(),
            "kind": self.kind.noun.replace(' ', "_"),
            "name": self.name,
            "id": Some(&self.id).filter(|id| !id.is_empty()),
            "datacenter": self.datacenter,
            "details": self.details,
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_ambiguous =
            self.action == Action::Delete && *self.kind == TOKENS && self.name != self.id;
        let accessor = if is_ambiguous { format!(" ({})", self.id) } else { String::new() };
        writeln!(f, "{} {}{accessor}", self.action.sign(), self.title())?;
        for detail in &self.details {
            for (sign, value) in [('-', &detail.before), ('+', &detail.after)] {
                match (value, detail.field.as_str()) {
                    (Some(rule), "rules") => writeln!(f, "    {sign} {rule}")?,
                    (Some(value), field) => writeln!(f, "    {sign} {field}: {value}")?,
                    (None, _) => {}
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, fate) = match self.rescue {
            Rescue::Copy => ('+', "copy it to the primary"),
            Rescue::Discard => ('-', "replication will delete it"),
            Rescue::Undecided => ('!', "the primary lacks it, so replication would delete it"),
        };
        for title in self.stranded.titles() {
            writeln!(f, "{sign} {}: {fate}", plain_line(&title))?;
        }
        for step in &self.steps {
            write!(f, "{step}")?;
        }
        for name in &self.handovers {
            writeln!(f, "~ replication in {name}: give its agent the replication token")?;
        }
        for name in &self.deferred {
            writeln!(f, "? local objects in {name}: planned and written once it has caught up")?;
        }
        for reason in &self.spared {
            writeln!(f, "  keeping {reason}")?;
        }
        rights::write(&self.rights, f)?;
        write!(f, "{}{}", if self.is_empty() { "" } else { "\n" }, self.summary())
    }
}

impl Plan {
    pub fn summary(&self) -> String {
        let [create, update, replace, delete] = self.counts();
        let changes = match (self.is_empty(), replace) {
            (true, _) => "No changes.".to_owned(),
            (_, 0) => format!("Plan: {create} to create, {update} to update, {delete} to delete."),
            _ => format!(
                "Plan: {create} to create, {update} to update, {replace} to replace, {delete} to delete."
            ),
        };
        match self.unnamed {
            0 => changes,
            count => format!(
                "{changes} Left alone: {} that the files do not name.",
                counted(count, "object")
            ),
        }
    }

    pub fn to_json(&self) -> Value {
        let [create, update, replace, delete] = self.counts();
        json!({
            "changed": !self.is_empty(),
            "changes": self.steps.iter().map(Step::to_json).collect::<Value>(),
            "summary": {"create": create, "update": update, "replace": replace, "delete": delete, "unnamed": self.unnamed},
            "resume_replication": self.handovers,
            "deferred": self.deferred,
            "only_in_secondaries": self.stranded.titles(),
            "rights": self.rights.changes,
            "classes": self.rights.classes,
            "spared": self.spared,
            "warnings": self.warnings,
        })
    }

    fn counts(&self) -> [usize; 4] {
        let count = |action| self.steps.iter().filter(|step| step.action == action).count();
        let copied = if self.rescue == Rescue::Copy { self.stranded.titles().len() } else { 0 };
        [
            count(Action::Create) + copied,
            count(Action::Update) + self.handovers.len(),
            count(Action::Replace),
            count(Action::Delete),
        ]
    }
}
